//! Flamegraphs as SVG, drawn by inferno.

use std::io::{self, Write};

use inferno::flamegraph::color::{BasicPalette, Palette};
use inferno::flamegraph::{Options, TextTruncateDirection, from_lines};
use lagtrace_analysis::{Profile, Weight};

use super::folded;

/// The look that all of lagtrace's flamegraphs share.
pub fn options(title: &str) -> Options<'static> {
    let mut options = Options::default();
    options.title = title.to_owned();
    options.count_name = "µs".to_owned();
    options.name_type = String::new();
    options.deterministic = true;
    options.min_width = 0.05;
    options.text_truncate_direction = TextTruncateDirection::Right;
    options
}

/// Draws folded lines. With none, the picture says `when_empty`.
pub fn draw(
    options: &mut Options,
    lines: &[String],
    when_empty: &str,
    out: &mut dyn Write,
) -> io::Result<()> {
    if lines.is_empty() {
        let svg = r#"<svg xmlns="http://www.w3.org/2000/svg" width="1200" height="60" font-family="sans-serif">"#;
        return writeln!(
            out,
            r#"{svg}<text x="50%" y="35" text-anchor="middle">{when_empty}</text></svg>"#
        );
    }
    from_lines(options, lines.iter().map(String::as_str), out)
}

/// Writes the flamegraph of loop, phase, callback and sampled frames.
pub fn write(profile: &Profile, weight: Weight, out: &mut dyn Write) -> io::Result<()> {
    let (title, palette, when_empty) = match weight {
        Weight::Time => ("Where the loop's time went", BasicPalette::Hot, "No loop was busy."),
        Weight::Delay => ("What caused the waiting", BasicPalette::Aqua, "Nothing had to wait."),
    };
    let mut options = options(title);
    options.colors = Palette::Basic(palette);
    draw(&mut options, &folded::lines(profile, weight).collect::<Vec<_>>(), when_empty, out)
}

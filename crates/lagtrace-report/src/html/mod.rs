//! The HTML report: one file that works offline.
//!
//! The findings are plain markup. The charts are drawn by the scripts in `js/` from the report's
//! data, whose parts each have a limit, so the file's size does not grow with the trace's.
//!
//! ```
//! use lagtrace_report::html;
//! use lagtrace_analysis::Traces;
//! # use lagtrace_format::*;
//! # let scratch = tempfile::tempdir()?;
//! # let folder = Folder::create(&scratch.path().join("trace"), DEFAULT_MAX_BYTES)?;
//! # let info = LoopInfo::new(Runtime::Builtin, "main");
//! # Writer::create(&folder, &info, Lane::Main)?.write(1_000, Event::Finish);
//!
//! let traces = Traces::new(vec![folder]);
//! let mut page = Vec::new();
//! html::write(&traces.analyse_with_timeline()?, &traces.scope, &mut page)?;
//! assert!(String::from_utf8(page)?.contains("No stalls"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod cards;
mod data;
mod flame;
mod heat;
mod lanes;
mod page;
mod percentiles;
mod report;
mod routes;
mod sites;
mod works;

use std::io::{self, BufWriter, Write};

use base64::Engine;
use flate2::{Compression, write::GzEncoder};

use lagtrace_analysis::{Profile, Scope};

use report::Report;

/// Writes the report of a profile that has a [timeline](lagtrace_analysis::Traces::analyse_with_timeline).
/// `scope` is the part of the traces that it covers.
pub fn write(profile: &Profile, scope: &Scope, out: &mut dyn Write) -> io::Result<()> {
    let report = Report::new(profile, scope);
    // As base64, no name in the data can end its element.
    let mut packed = BufWriter::new(GzEncoder::new(Vec::new(), Compression::fast()));
    serde_json::to_writer(&mut packed, &data::collect(&report))?;
    let data = base64::prelude::BASE64_STANDARD.encode(packed.into_inner()?.finish()?);
    out.write_all(page::render(&report, &data).into_string().as_bytes())
}

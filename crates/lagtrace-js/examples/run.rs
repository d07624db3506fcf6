//! Runs a script without the command line: `cargo run -p lagtrace-js --example run -- app.js`.

use lagtrace_js::{Ending, Error, Program};
use lagtrace_recorder::Recorder;

fn main() -> Result<(), Error> {
    let mut arguments = std::env::args().skip(1);
    let script = arguments.next().unwrap_or_default();
    let program = Program::find(script.as_ref(), arguments.collect())?;
    match program.run(Recorder::off(), |ending| {
        if let Ending::NotStarted(cause) = ending {
            eprintln!("{cause}");
        }
    })? {}
}

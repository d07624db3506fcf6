//! A 200 ms timer that a slow callback makes late. To see lagtrace name that callback:
//!
//! ```text
//! lagtrace record -- cargo run -p lagtrace-loop --example late_timer
//! ```

use std::time::{Duration, Instant};
use std::{fs, io};

use lagtrace_loop::Loop;

fn main() -> io::Result<()> {
    let ev = Loop::new()?;
    let start = Instant::now();

    ev.set_timeout(Duration::from_millis(200), move |_| {
        println!("the 200 ms timer ran after {} ms", start.elapsed().as_millis());
    });
    ev.spawn_blocking(|| fs::read("Cargo.toml"), parse_slowly);
    ev.run()
}

/// The read happened on the pool, but this runs on the loop, where nothing else can meanwhile.
fn parse_slowly(_: &Loop, _contents: io::Result<Vec<u8>>) {
    let start = Instant::now();
    while start.elapsed() < Duration::from_millis(300) {}
}

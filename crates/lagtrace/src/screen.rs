//! The whole terminal, for a view that is redrawn.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crossterm::event::{self, KeyCode, KeyModifiers};
use crossterm::terminal::{self, Clear, ClearType};
use crossterm::{cursor, execute, queue};
use signal_hook::consts::{SIGINT, SIGTERM};

/// Gives the terminal back as it was when it is dropped.
pub struct Screen {
    is_signalled: Arc<AtomicBool>,
}

pub enum Input {
    Key(char),
    Quit,
    Nothing,
}

impl Screen {
    pub fn take() -> io::Result<Self> {
        let screen = Self { is_signalled: Arc::default() };
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register(signal, Arc::clone(&screen.is_signalled))?;
        }
        terminal::enable_raw_mode()?;
        execute!(
            io::stdout(),
            terminal::EnterAlternateScreen,
            terminal::DisableLineWrap,
            cursor::Hide
        )?;
        Ok(screen)
    }

    /// `render` is told how many rows there are above the footer. What does not fit is cut off.
    pub fn draw(&self, render: impl FnOnce(usize) -> Vec<String>, footer: &str) -> io::Result<()> {
        let rows = usize::from(terminal::size()?.1).saturating_sub(1);
        let mut lines = render(rows);
        lines.resize(rows, String::new());
        lines.push(footer.to_owned());
        let has_colour =
            anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never;
        let mut frame = Vec::new();
        queue!(frame, terminal::BeginSynchronizedUpdate)?;
        for (row, line) in (0..).zip(lines) {
            let line =
                if has_colour { line } else { anstream::adapter::strip_str(&line).to_string() };
            queue!(frame, cursor::MoveTo(0, row), Clear(ClearType::CurrentLine))?;
            frame.extend(line.as_bytes());
        }
        queue!(frame, terminal::EndSynchronizedUpdate)?;
        io::stdout().write_all(&frame)?;
        io::stdout().flush()
    }

    /// Returns early on a key, and when the terminal is resized.
    pub fn wait(&self, timeout: Duration) -> io::Result<Input> {
        let key = if event::poll(timeout)? { event::read()?.as_key_press_event() } else { None };
        Ok(match key.map(|key| (key.code, key.modifiers.contains(KeyModifiers::CONTROL))) {
            _ if self.is_signalled.load(Ordering::Relaxed) => Input::Quit,
            Some((KeyCode::Esc, _) | (KeyCode::Char('c' | 'd'), true)) => Input::Quit,
            Some((KeyCode::Char(key), false)) => Input::Key(key),
            _ => Input::Nothing,
        })
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        let _ = execute!(
            io::stdout(),
            cursor::Show,
            terminal::EnableLineWrap,
            terminal::LeaveAlternateScreen
        );
        let _ = terminal::disable_raw_mode();
    }
}

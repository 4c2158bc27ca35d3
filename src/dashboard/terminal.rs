//! Takes over the terminal, and gives it back however the dashboard ends.

use std::io::{self, BufWriter, Stdout};
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crossterm::event::{self, DisableBracketedPaste, EnableBracketedPaste};
use crossterm::style::Print;
use crossterm::terminal::{
    EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode,
};
use crossterm::{cursor, execute};
use ratatui::Terminal;
use ratatui::backend::CrosstermBackend;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;

use super::{App, Ending};
use crate::project::now_ms;

pub const REFRESH: Duration = Duration::from_secs(1);
/// What is read within this time is in the same frame as the key that asked for it.
const GLANCE: Duration = Duration::from_millis(2);

/// Buttons and the wheel. crossterm's own command also asks for every movement, which would wake
/// the dashboard for nothing.
const MOUSE_ON: &str = "\x1b[?1000h\x1b[?1006h";
const MOUSE_OFF: &str = "\x1b[?1006l\x1b[?1000l";

static IS_TAKEN: AtomicBool = AtomicBool::new(false);

pub struct FullScreen {
    terminal: Terminal<CrosstermBackend<BufWriter<Stdout>>>,
}

impl FullScreen {
    pub fn enter() -> io::Result<Self> {
        restore_before_a_panic_prints();
        let screen = Self {
            terminal: Terminal::new(CrosstermBackend::new(BufWriter::with_capacity(
                1 << 16,
                io::stdout(),
            )))?,
        };
        enable_raw_mode()?;
        IS_TAKEN.store(true, Ordering::SeqCst);
        execute!(io::stdout(), EnterAlternateScreen, EnableBracketedPaste, Print(MOUSE_ON))?;
        Ok(screen)
    }
}

impl Drop for FullScreen {
    fn drop(&mut self) {
        restore();
    }
}

/// Errors are ignored, since they mean that the terminal has gone.
fn restore() {
    if IS_TAKEN.swap(false, Ordering::SeqCst) {
        let _ = execute!(
            io::stdout(),
            Print(MOUSE_OFF),
            DisableBracketedPaste,
            LeaveAlternateScreen,
            cursor::Show
        );
        let _ = disable_raw_mode();
    }
}

fn restore_before_a_panic_prints() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let print = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            restore();
            print(panic);
        }));
    });
}

/// A thread of its own does this, because crossterm never returns from reading a terminal that has
/// hung up.
fn restore_before_a_signal_kills() -> io::Result<()> {
    let mut signals = Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM])?;
    std::thread::spawn(move || {
        for signal in signals.forever() {
            let _no_more_drawing = io::stdout().lock();
            restore();
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    });
    Ok(())
}

/// Draws and takes keys until the dashboard ends. It sleeps until a key or the next refresh.
pub fn run(app: &mut App) -> io::Result<Ending> {
    restore_before_a_signal_kills()?;
    let mut screen = FullScreen::enter()?;
    let mut refreshed = Instant::now();
    loop {
        screen.terminal.draw(|frame| app.draw(frame))?;
        if std::mem::take(&mut app.should_ring) {
            execute!(io::stdout(), Print('\x07'))?;
        }
        wait_for_a_change(app, &mut refreshed)?;
        if let Some(ending) = app.ending.take() {
            return Ok(ending);
        }
    }
}

fn wait_for_a_change(app: &mut App, refreshed: &mut Instant) -> io::Result<()> {
    loop {
        let until_refresh = REFRESH.saturating_sub(refreshed.elapsed());
        let has_event = event::poll(if app.is_waiting() { GLANCE } else { until_refresh })?;
        if has_event {
            app.handle(event::read()?);
        }
        let is_due = refreshed.elapsed() >= REFRESH;
        if is_due {
            *refreshed = Instant::now();
            app.refresh(now_ms());
        }
        let has_changed = has_event || is_due;
        if app.catch_up(if has_changed { GLANCE } else { Duration::ZERO }) || has_changed {
            return Ok(());
        }
    }
}

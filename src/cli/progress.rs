//! A line on the terminal that shows that a slow run is alive.

use std::io::{self, IsTerminal, Write};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

const QUIET_FOR: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(100);
const FRAMES: [char; 4] = ['|', '/', '-', '\\'];

/// Does the work. If it takes over a second, says `activity` on standard error until it ends.
pub fn during<T>(activity: &str, work: impl FnOnce() -> T) -> T {
    if !io::stderr().is_terminal() {
        return work();
    }
    let (running, ended) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            show(&mut io::stderr(), activity, |wait| ended.recv_timeout(wait) == Err(RecvTimeoutError::Timeout))
        });
        let _running = running;
        work()
    })
}

fn show(out: &mut impl Write, activity: &str, mut outlasts: impl FnMut(Duration) -> bool) -> io::Result<()> {
    let start = Instant::now();
    let mut width = 0;
    for frame in FRAMES.iter().cycle() {
        if !outlasts(if width == 0 { QUIET_FOR } else { TICK }) {
            break;
        }
        let line = format!("{frame} {activity} ({} s)", start.elapsed().as_secs());
        width = line.len();
        write!(out, "\r{line}")?;
    }
    if width > 0 { write!(out, "\r{:width$}\r", "") } else { Ok(()) }
}

#[cfg(test)]
mod tests {
    fn shown(ticks: usize) -> String {
        let (mut out, mut left) = (Vec::new(), 0..ticks);
        super::show(&mut out, "Working", |_| left.next().is_some()).expect("memory takes it");
        String::from_utf8_lossy(&out).into_owned()
    }

    #[test]
    fn a_quick_run_shows_nothing_and_a_slow_one_wipes_its_line() {
        assert_eq!(shown(0), "");
        let slow = shown(2);
        assert!(slow.starts_with("\r| Working (") && slow.contains("\r/ Working (") && slow.ends_with("     \r"));
    }
}

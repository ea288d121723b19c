//! Starts a headless browser with a throwaway profile, and clears both away.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;

use super::connection::{Connection, POLL, check_interrupt};
use crate::error::Error;

const PROGRAMS: &[&str] = &[
    "google-chrome",
    "google-chrome-stable",
    "chromium",
    "chromium-browser",
    "chrome",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    r"C:\Program Files\Google\Chrome\Application\chrome.exe",
    r"C:\Program Files (x86)\Google\Chrome\Application\chrome.exe",
];
const FLAGS: &[&str] = &[
    "--headless",
    "--enable-features=WebMCP",
    "--remote-debugging-port=0",
    "--no-first-run",
    "--no-startup-window",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-extensions",
    "--disable-sync",
    "--mute-audio",
    "--password-store=basic",
    "--use-mock-keychain",
];
const TIME_TO_CLOSE: Duration = Duration::from_secs(3);

pub struct Browser {
    /// Its DevTools WebSocket.
    pub address: String,
    process: Child,
    profile: TempDir,
}

impl Browser {
    pub fn start(program: Option<&Path>, timeout: Duration) -> Result<Self, Error> {
        let help =
            || Some("install Chrome or Chromium, name it with `--browser`, or attach to one with `--cdp`".to_owned());
        let program = program.map(PathBuf::from).or_else(|| PROGRAMS.iter().find_map(|name| which::which(name).ok()));
        let program = program.ok_or_else(|| Error::new("no Chrome or Chromium was found").with_help(help()))?;
        let failed =
            |cause: String| Error::new(format!("cannot start {}: {cause}", program.display())).with_help(help());
        let mut browser = Self::spawn(&program).map_err(|cause| failed(cause.to_string()))?;
        let deadline = Instant::now() + timeout;
        let read = |name: &str| fs::read_to_string(browser.profile.path().join(name)).unwrap_or_default();
        while Instant::now() < deadline {
            check_interrupt()?;
            if let Some((port, path)) = read("DevToolsActivePort").split_once('\n') {
                browser.address = format!("ws://127.0.0.1:{}{path}", port.trim());
                return Ok(browser);
            }
            if let Ok(Some(status)) = browser.process.try_wait() {
                return Err(failed(format!(
                    "it ended with {status}. {}",
                    read("log").lines().last().unwrap_or_default()
                )));
            }
            std::thread::sleep(POLL);
        }
        Err(failed(format!("it was not ready after {} s", timeout.as_secs())))
    }

    fn spawn(program: &Path) -> io::Result<Self> {
        let profile = TempDir::with_prefix("webmcp-lint-")?;
        let mut command = Command::new(program);
        command.args(FLAGS).arg(format!("--user-data-dir={}", profile.path().display()));
        // Chromium refuses to run as root with its sandbox. The new folder's owner is the current user.
        #[cfg(unix)]
        if std::os::unix::fs::MetadataExt::uid(&profile.path().metadata()?) == 0 {
            command.arg("--no-sandbox");
        }
        // Out of reach of the terminal's Ctrl-C, so that it is closed in good order.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let log = File::create(profile.path().join("log"))?;
        let process = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(log).spawn()?;
        Ok(Self { address: String::new(), process, profile })
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let mut connection = Connection::open(&self.address, TIME_TO_CLOSE).ok();
        let is_closing =
            connection.as_mut().is_some_and(|it| it.send("", "Browser.close", serde_json::json!({})).is_ok());
        if is_closing {
            wait_until(|| !matches!(self.process.try_wait(), Ok(None)));
        }
        let _ = self.process.kill();
        let _ = self.process.wait();
        // Its helper processes may write there for a moment longer.
        wait_until(|| fs::remove_dir_all(self.profile.path()).is_ok());
    }
}

fn wait_until(mut is_done: impl FnMut() -> bool) {
    let deadline = Instant::now() + TIME_TO_CLOSE;
    while !is_done() && Instant::now() < deadline {
        std::thread::sleep(POLL);
    }
}

//! Ctrl-C and SIGTERM. The first stops the work and lets finished draws be saved; a second Ctrl-C ends the process at once.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{process, thread};

use stickbreak_io::ReadOptions;
use stickbreak_zoo::Control;

use crate::Status;

/// How long work with nothing to save may take to clear up. Outputs are atomic, so ending it then loses nothing.
const GRACE: Duration = Duration::from_millis(700);

#[derive(Clone, Default)]
pub(crate) struct Interrupt {
    is_raised: Arc<AtomicBool>,
    has_draws: Arc<AtomicBool>,
    control: Control,
}

impl Interrupt {
    pub(crate) fn listen() -> anyhow::Result<Self> {
        let interrupt = Self::default();
        let handle = interrupt.clone();
        ctrlc::set_handler(move || handle.raise())?;
        #[cfg(unix)]
        interrupt.listen_for_termination()?;
        Ok(interrupt)
    }

    /// `ctrlc` could do this too, but it would also catch the hang-up that `nohup` asks to ignore.
    #[cfg(unix)]
    fn listen_for_termination(&self) -> std::io::Result<()> {
        let mut signals = signal_hook::iterator::Signals::new([signal_hook::consts::SIGTERM])?;
        let handle = self.clone();
        // Schedulers and `timeout` signal both a process and its group, so a repeat does not mean "at once".
        let wait = move || signals.forever().filter(|_| !handle.is_raised()).for_each(|_| handle.raise());
        thread::Builder::new().spawn(wait).map(drop)
    }

    fn raise(&self) {
        if self.is_raised.swap(true, Ordering::Relaxed) {
            process::exit(Status::Interrupted as i32);
        }
        self.control.cancel();
        if !self.has_draws.load(Ordering::Relaxed) {
            thread::sleep(GRACE);
            process::exit(Status::Interrupted as i32);
        }
    }

    pub(crate) fn is_raised(&self) -> bool {
        self.is_raised.load(Ordering::Relaxed)
    }

    /// From now on there may be draws worth waiting for.
    pub(crate) fn wait_for_draws(&self) {
        self.has_draws.store(true, Ordering::Relaxed);
    }

    pub(crate) fn control(&self) -> Control {
        self.control.clone()
    }

    /// The same options, with reading that stops on Ctrl-C.
    pub(crate) fn watch(&self, options: ReadOptions) -> ReadOptions {
        ReadOptions { interrupt: self.is_raised.clone(), ..options }
    }
}

//! Ctrl-C. The first stops the work and lets finished draws be saved; a second ends the process at once.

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
    pub(crate) fn listen() -> Result<Self, ctrlc::Error> {
        let interrupt = Self::default();
        let handle = interrupt.clone();
        ctrlc::set_handler(move || handle.raise())?;
        Ok(interrupt)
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

//! What every command is given.

use super::console::Console;
use super::settings::Settings;

pub(super) struct App {
    /// Turns a command's flags into ready values.
    pub settings: Settings,
    /// Takes the warnings, the summary and the progress.
    pub console: Console,
}

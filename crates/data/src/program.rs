//! A program that answers one request after another on its standard streams.

use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::Duration;

use ctsel_base::error::{Error, IoContext, Result};
use ctsel_base::process::missing;
use ctsel_base::trace;

/// The line that a program is made to print after each answer.
pub(super) const END: &str = "ctsel-end";

pub(super) struct Program {
    name: &'static str,
    child: Child,
    lines: Receiver<String>,
}

impl Program {
    pub fn start(name: &'static str, arguments: &[&str], install: &str) -> Result<Self> {
        let spawn = || {
            let (reader, writer) = io::pipe()?;
            let mut command = Command::new(name);
            command
                .args(arguments)
                .stdin(Stdio::piped())
                .stdout(writer.try_clone()?)
                .stderr(writer);
            trace::starting(&command);
            let child = command.spawn()?;
            let (sender, lines) = channel();
            let text = |line: Vec<u8>| String::from_utf8_lossy(line.trim_ascii_end()).into_owned();
            std::thread::spawn(move || {
                BufReader::new(reader)
                    .split(b'\n')
                    .map_while(Result::ok)
                    .try_for_each(|line| sender.send(text(line)))
            });
            io::Result::Ok(Self { name, child, lines })
        };
        match spawn() {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
                Err(missing(&format!("`{name}`"), install))
            }
            other => other.in_file(Path::new(name)),
        }
    }

    /// The lines that it prints up to [`END`], or nothing if it is silent for longer than `patience`, which ends it.
    pub fn ask(&mut self, request: &str, patience: Duration) -> Result<Option<Vec<String>>> {
        // If it has ended, its last words tell more than the broken pipe does.
        let _ = self
            .child
            .stdin
            .as_mut()
            .map(|input| input.write_all(request.as_bytes()));
        let mut lines = Vec::new();
        loop {
            match self.lines.recv_timeout(patience) {
                Ok(line) if line.trim_matches('"') == END => return Ok(Some(lines)),
                Ok(line) => lines.push(line),
                Err(RecvTimeoutError::Timeout) => {
                    let _ = self.child.kill();
                    return Ok(None);
                }
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(Error::Runner(format!(
                        "`{}` ended early\n{}",
                        self.name,
                        lines.join("\n")
                    )));
                }
            }
        }
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // It ends with its input. A kill would hit only the script that pip puts before DuckDB.
        drop(self.child.stdin.take());
        let _ = self.child.wait();
    }
}

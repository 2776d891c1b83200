//! From the state of each target to the report.

use itertools::Itertools;

use super::cover::{Cover, State, Subject, Target};
use super::faults::Fault;
use super::pipeline::View;
use super::remark::Obstacle;
use super::report::{End, FaultReport, PathReport, Report, Status, ViewReport};

impl Cover<'_> {
    /// `folders` names the cases.
    pub fn report(&self, folders: &[String]) -> Report {
        let view = |(view, warnings): (&View, &Vec<String>)| ViewReport {
            name: view.name.clone(),
            warnings: warnings.clone(),
            ..ViewReport::default()
        };
        let mut views = self
            .pipeline
            .views
            .iter()
            .zip(&self.warnings)
            .map(view)
            .collect_vec();
        for Target {
            view,
            subject,
            state,
            ..
        } in &self.targets
        {
            let (status, reason, folder) = match state {
                State::Main => (Status::Covered, None, None),
                State::Apart(case) => (Status::Covered, None, folders.get(*case).cloned()),
                State::Impossible => (Status::Impossible, None, None),
                State::Open | State::Missed => (Status::Missed, None, None),
                State::Unknown(cause) => (Status::Unknown, Some(cause.clone()), None),
            };
            match subject {
                Subject::Path(path)
                    if path.end == End::DroppedForNull && status == Status::Impossible => {}
                Subject::Path(path) => views[*view].paths.push(PathReport {
                    steps: path.route.steps.clone(),
                    end: path.end,
                    status,
                    reason,
                    folder,
                }),
                Subject::Fault(fault) => {
                    let reason = reason
                        .or((status == Status::Impossible).then(|| "it changes no result".into()));
                    views[*view].faults.push(FaultReport {
                        reason,
                        folder,
                        ..fault.report(status == Status::Covered)
                    });
                }
            }
        }
        for (report, view) in views.iter_mut().zip(&self.pipeline.views) {
            if report.paths.is_empty() {
                report.give_up(view);
            }
        }
        Report { views }
    }
}

impl ViewReport {
    /// Puts one unknown path in the place of all. Its reason is what is not supported in the view,
    /// or else the last warning.
    pub(super) fn give_up(&mut self, view: &View) {
        let reason = match &view.query {
            Err(obstacle @ Obstacle::Unsupported { .. }) => Some(obstacle.to_string()),
            _ => self.warnings.last().cloned(),
        };
        self.paths = vec![PathReport {
            steps: vec!["the whole view".into()],
            end: End::Unsupported,
            status: Status::Unknown,
            reason,
            folder: None,
        }];
        self.faults.clear();
    }
}

impl Fault {
    pub fn report(&self, caught: bool) -> FaultReport {
        FaultReport {
            kind: self.kind,
            place: self.place.clone(),
            change: self.change.clone(),
            caught,
            reason: None,
            folder: None,
        }
    }
}

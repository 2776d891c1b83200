//! Reads what the commands work on: indexes, plans and baselines.

use std::path::Path;

use anyhow::Result;
use ctsel::{Baseline, Filters, Index, Inputs, Loaded, Options, Plan};

use super::app::App;
use super::flags::{FilterFlags, InputFlags, SolveFlags};
use super::settings::BaselineName;
use super::verbose::timed;

/// Reads coverage and results under a progress bar, and tells what there is to say about them.
pub(super) fn read_inputs(app: &App, inputs: &Inputs) -> Result<Loaded> {
    let loaded = timed("reading the inputs", || {
        let template = "reading {wide_bar} {bytes}/{total_bytes}, {eta} left";
        inputs.read(&app.console.bar(template))
    })?;
    app.console.warn(&loaded.warnings);
    app.console.summarise(&loaded.notes);
    Ok(loaded)
}

/// Reads the inputs that the flags, or else the settings, name.
pub(super) fn read_index(app: &App, flags: &InputFlags) -> Result<&'static Index> {
    let inputs = app.settings.inputs(flags)?;
    let index = read_inputs(app, &inputs)?.index;
    // Freeing a large index takes time, and the process ends with it.
    Ok(Box::leak(Box::new(index)))
}

pub(super) fn read_plan(path: &Path) -> Result<Plan> {
    Ok(timed("reading a plan", || Plan::open(path))?)
}

pub(super) fn read_optional_plan(path: Option<&Path>) -> Result<Option<Plan>> {
    path.map(read_plan).transpose()
}

/// The whole of the options, with their baselines read.
pub(super) fn read_options(
    app: &App,
    flags: &SolveFlags,
    input: &InputFlags,
    index: &Index,
) -> Result<Options> {
    let mut options = app.settings.options(flags)?;
    options.filters = read_filters(app, &flags.filters, input, index)?;
    options.shards = app.settings.shards(flags)?;
    Ok(options)
}

/// The whole of the filters, with their baselines read.
pub(super) fn read_filters(
    app: &App,
    flags: &FilterFlags,
    input: &InputFlags,
    index: &Index,
) -> Result<Filters> {
    let mut filters = app.settings.filters(flags);
    for name in app.settings.baselines(flags) {
        let baseline = read_baseline(app, name, input, index)?;
        filters.baselines.push(baseline);
    }
    Ok(filters)
}

fn read_baseline(
    app: &App,
    baseline: BaselineName,
    input: &InputFlags,
    index: &Index,
) -> Result<Baseline> {
    // A name that is neither a test nor a file goes to the library, which suggests a test.
    let is_test = index.coverage().test_id(&baseline.name).is_some();
    if is_test || !baseline.path.exists() {
        return Ok(Baseline::Test(baseline.name));
    }

    // The file's source paths must be shortened in the same way as the suite's.
    let mut inputs = app.settings.inputs(input)?;
    inputs.coverage = vec![baseline.path];
    inputs.results.clear();
    let loaded = read_inputs(app, &inputs)?;
    Ok(Baseline::Coverage(loaded.index.coverage))
}

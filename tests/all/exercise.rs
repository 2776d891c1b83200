//! Gives any bytes to every reader, and uses what they accept. Only a panic or a hang is a fault.
//! The fuzz target shares this file.

use std::io::sink;
use std::path::Path;

use ctsel::config::{Configuration, Difference};
use ctsel::{
    Change, CoverageBuilder, Filters, Format, Goal, Index, Inputs, Options, Plan, Rules, Solver,
    Stats, Update, matrix,
};

/// Makes the checksums of an altered index fit again, so that its decoder is reached.
fn resealed(mut bytes: Vec<u8>) -> Vec<u8> {
    let mut at = 16;
    while let Some(header) = bytes
        .get(at..at + 16)
        .filter(|_| bytes.starts_with(b"CTSELIDX"))
    {
        let length = u32::from_le_bytes(header[8..12].try_into().unwrap()) as usize;
        let Some(body) = bytes.get(at + 16..at + 16 + length) else {
            break;
        };
        let checksum = crc32fast::hash(&[&header[..4], body].concat());
        bytes[at + 4..at + 8].copy_from_slice(&checksum.to_le_bytes());
        at += 16 + length;
    }
    bytes
}

pub fn every_reader(folder: &Path, bytes: &[u8]) {
    let file = folder.join("input");
    std::fs::write(&file, resealed(bytes.to_vec())).unwrap();
    let builder = CoverageBuilder::default();
    builder.add("a", [("a.py", 2..=4), ("src/a.c", 4..=9)]);
    builder.add("b", [("a.py", 4..=6)]);
    let known = Index::from(builder.finish());
    let mut options = Options::default();
    options.solver = Solver::Best { effort: 1e-6 };

    for loaded in [Inputs::new([&file]), Inputs::default().with_results(&file)]
        .iter()
        .flat_map(|inputs| inputs.read(&()))
    {
        let _ = Stats::of(&loaded.index, &Filters::default())
            .map(|stats| stats.write(Format::Text, &mut sink()));
        let _ = ctsel::select(
            &loaded.index,
            Goal::Budget("50%".parse().unwrap()),
            &options,
        );
        let _ = ctsel::select(
            &loaded.index,
            Goal::Cover(ctsel::Share::ALL, Default::default()),
            &options,
        );
        known.clone().update(loaded.index, Update::default());
    }
    if let Ok(change) = Change::from_diff(&file, &known, Some(folder)) {
        let _ = ctsel::select_changed(&known, &change, &Rules::default(), None, &options);
    }
    for extension in ["xml", "properties", "yaml", "toml", "env"] {
        let file = folder.join("settings").with_extension(extension);
        std::fs::write(&file, bytes).unwrap();
        let _ = Configuration::open(file)
            .map(|new| Difference::new(None, &new, None, Default::default()));
    }
    if let Ok(model) = matrix::Model::open(&file, Default::default()) {
        let mut options = matrix::Options::default();
        options.strength = Some(1);
        options.effort = 0.0;
        let _ = model
            .generate(&options)
            .map(|array| array.write(matrix::Layout::Csv, &mut sink()));
    }
    let _ = matrix::Rows::open_alone(&file)
        .map(|(model, rows)| matrix::Coverage::of(&rows, &model, Some(1)).is_ok());
    let _ = matrix::Schema::open(&file, &[], None);
    let _ = matrix::gate::read_runs(std::slice::from_ref(&file));
    let _ = matrix::gate::Rules::open(&file)
        .map(|rules| matrix::gate::Check::new(&rules, &[], &Default::default()).is_ok());
    if let Ok(plan) = Plan::open(&file) {
        let _ = plan
            .shard(0)
            .and(Ok(plan.write(Format::Markdown, &mut sink())));
    }
}

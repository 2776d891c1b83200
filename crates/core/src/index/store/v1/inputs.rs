//! The section of inputs. Each is stored once, with the places of the tests that depend on it.

use bstr::BString;
use roaring::RoaringBitmap;
use serde::{Deserialize, Serialize};

use crate::index::inputs::{Ecosystem, Input, Inputs, Package};
use crate::index::store::encoding::{decode, encode};

/// An ecosystem is stored as its place here.
const ECOSYSTEMS: [Ecosystem; 6] = [
    Ecosystem::Toolchain,
    Ecosystem::Python,
    Ecosystem::Npm,
    Ecosystem::Cargo,
    Ecosystem::Go,
    Ecosystem::Maven,
];

#[derive(Serialize, Deserialize)]
struct StoredInputs<'a> {
    #[serde(borrow)]
    tests: Vec<&'a str>,
    readers: Vec<StoredReaders<'a>>,
}

#[derive(Serialize, Deserialize)]
struct StoredReaders<'a> {
    #[serde(borrow)]
    input: StoredInput<'a>,
    /// A roaring bitmap in the portable format.
    tests: BString,
}

#[derive(Serialize, Deserialize)]
enum StoredInput<'a> {
    Source(BString),
    Read(BString),
    Listed(BString),
    Sought(BString),
    Settings(BString),
    Package {
        ecosystem: usize,
        name: &'a str,
        version: &'a str,
    },
    UnseenLines,
    UnseenReads,
    Anything,
}

pub(super) fn write(inputs: &Inputs) -> Vec<u8> {
    let mut readers = Vec::new();
    for (input, tests) in &inputs.readers {
        // Built anew, so that equal sets have equal bytes.
        let mut tests: RoaringBitmap = tests.iter().collect();
        tests.optimize();
        let mut bytes = Vec::new();
        tests
            .serialize_into(&mut bytes)
            .expect("writing to memory cannot fail");
        readers.push(StoredReaders {
            input: stored(input),
            tests: bytes.into(),
        });
    }
    let tests = inputs.tests.iter().map(String::as_str).collect();
    encode(&StoredInputs { tests, readers })
}

pub(super) fn read(body: &[u8]) -> Option<Inputs> {
    let stored: StoredInputs = decode(body)?;
    if !stored.tests.is_sorted_by(|a, b| a < b) {
        return None;
    }
    let mut inputs = Inputs {
        tests: stored.tests.into_iter().map(String::from).collect(),
        ..Inputs::default()
    };
    for readers in stored.readers {
        let tests = RoaringBitmap::deserialize_from(&readers.tests[..]).ok()?;
        if tests.max()? as usize >= inputs.tests.len() {
            return None;
        }
        inputs.readers.insert(in_memory(readers.input)?, tests);
    }
    Some(inputs)
}

fn stored(input: &Input) -> StoredInput<'_> {
    match input {
        Input::Source(path) => StoredInput::Source(path.clone()),
        Input::Read(path) => StoredInput::Read(path.clone()),
        Input::Listed(path) => StoredInput::Listed(path.clone()),
        Input::Sought(path) => StoredInput::Sought(path.clone()),
        Input::Settings(path) => StoredInput::Settings(path.clone()),
        Input::Package(package) => StoredInput::Package {
            ecosystem: ECOSYSTEMS
                .iter()
                .position(|known| *known == package.ecosystem)
                .expect("every ecosystem is listed"),
            name: &package.name,
            version: &package.version,
        },
        Input::UnseenLines => StoredInput::UnseenLines,
        Input::UnseenReads => StoredInput::UnseenReads,
        Input::Anything => StoredInput::Anything,
    }
}

fn in_memory(input: StoredInput) -> Option<Input> {
    Some(match input {
        StoredInput::Source(path) => Input::Source(path),
        StoredInput::Read(path) => Input::Read(path),
        StoredInput::Listed(path) => Input::Listed(path),
        StoredInput::Sought(path) => Input::Sought(path),
        StoredInput::Settings(path) => Input::Settings(path),
        StoredInput::Package {
            ecosystem,
            name,
            version,
        } => Input::Package(Package {
            ecosystem: *ECOSYSTEMS.get(ecosystem)?,
            name: name.into(),
            version: version.into(),
        }),
        StoredInput::UnseenLines => Input::UnseenLines,
        StoredInput::UnseenReads => Input::UnseenReads,
        StoredInput::Anything => Input::Anything,
    })
}

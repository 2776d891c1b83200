//! The section of ties. A set-up is stored once, and tests name it by its place.

use std::collections::{BTreeMap, BTreeSet};

use ctsel_base::amount::Micros;
use serde::{Deserialize, Serialize};

use crate::index::store::encoding::{decode, encode};
use crate::index::ties::{TestTies, Ties};

#[derive(Serialize, Deserialize)]
struct StoredTies<'a> {
    #[serde(borrow)]
    setups: Vec<StoredSetup<'a>>,
    tests: Vec<StoredTest<'a>>,
}

#[derive(Serialize, Deserialize)]
struct StoredSetup<'a> {
    name: &'a str,
    microseconds: Vec<u64>,
}

#[derive(Serialize, Deserialize)]
struct StoredTest<'a> {
    name: &'a str,
    setups: Vec<usize>,
    needs: Vec<&'a str>,
    fixtures: Vec<&'a str>,
    groups: Vec<&'a str>,
}

pub(super) fn write(ties: &Ties) -> Vec<u8> {
    let mut setups = Vec::new();
    let mut places = BTreeMap::new();
    for (name, times) in &ties.setups {
        places.insert(name, setups.len());
        let microseconds = times.iter().map(|time| time.0).collect();
        setups.push(StoredSetup { name, microseconds });
    }

    let tests = ties.tests.iter().map(|(name, own)| StoredTest {
        name,
        // A set-up that was never timed costs nothing.
        setups: own
            .setups
            .iter()
            .filter_map(|setup| places.get(setup).copied())
            .collect(),
        needs: own.needs.iter().map(String::as_str).collect(),
        fixtures: own.fixtures.iter().map(String::as_str).collect(),
        groups: own.groups.iter().map(String::as_str).collect(),
    });
    let tests = tests.collect();
    encode(&StoredTies { setups, tests })
}

pub(super) fn read(body: &[u8]) -> Option<Ties> {
    let stored: StoredTies = decode(body)?;
    let mut ties = Ties::default();
    for setup in &stored.setups {
        let times: Vec<Micros> = setup.microseconds.iter().copied().map(Micros).collect();
        if times.iter().any(|&time| time > Micros::LONGEST_TEST) {
            return None;
        }
        ties.setups.insert(setup.name.to_owned(), times);
    }

    for test in stored.tests {
        let mut setups = BTreeSet::new();
        for place in test.setups {
            setups.insert(stored.setups.get(place)?.name.to_owned());
        }
        let own = TestTies {
            setups,
            needs: test.needs.into_iter().map(String::from).collect(),
            fixtures: test.fixtures.into_iter().map(String::from).collect(),
            groups: test.groups.into_iter().map(String::from).collect(),
        };
        ties.tests.insert(test.name.to_owned(), own);
    }
    Some(ties)
}

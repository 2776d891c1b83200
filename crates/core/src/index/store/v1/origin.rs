//! The origin's section. Its stored types borrow all text, from the index or from the file.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::index::origin::{Origin, Place};
use crate::index::store::encoding::{Bytes, decode, encode};

#[derive(Serialize, Deserialize)]
struct StoredOrigin<'a> {
    #[serde(borrow)]
    commit: Option<&'a str>,
    edited: Vec<Bytes<'a>>,
    places: Vec<StoredPlace<'a>>,
    confirmed: Vec<&'a str>,
    stale: Vec<&'a str>,
    unrecorded: Vec<&'a str>,
    recorded_at: Vec<StoredDate<'a>>,
    applied: Vec<u64>,
}

#[derive(Serialize, Deserialize)]
struct StoredPlace<'a> {
    test: &'a str,
    runner: &'a str,
    selector: Vec<&'a str>,
    file: Option<&'a str>,
    class: Option<&'a str>,
}

#[derive(Serialize, Deserialize)]
struct StoredDate<'a> {
    test: &'a str,
    timestamp: u64,
}

pub(super) fn write(origin: &Origin) -> Vec<u8> {
    let edited = origin.edited.iter().map(|path| Bytes::borrowed(path));
    let places = origin
        .places
        .iter()
        .map(|(test, place)| StoredPlace::of(test, place));
    let dates = origin
        .recorded_at
        .iter()
        .map(|(test, &timestamp)| StoredDate { test, timestamp });
    encode(&StoredOrigin {
        commit: origin.commit.as_deref(),
        edited: edited.collect(),
        places: places.collect(),
        confirmed: store_names(&origin.confirmed),
        stale: store_names(&origin.stale),
        unrecorded: store_names(&origin.unrecorded),
        recorded_at: dates.collect(),
        applied: origin.applied.clone(),
    })
}

pub(super) fn read(body: &[u8]) -> Option<Origin> {
    let stored: StoredOrigin = decode(body)?;
    let edited = stored.edited.iter().map(|path| path.as_slice().into());
    let places = stored
        .places
        .into_iter()
        .map(|place| (place.test.to_owned(), place.restore()));
    let dates = stored
        .recorded_at
        .iter()
        .map(|date| (date.test.to_owned(), date.timestamp));
    Some(Origin {
        commit: stored.commit.map(String::from),
        edited: edited.collect(),
        places: places.collect(),
        confirmed: restore_names(stored.confirmed),
        stale: restore_names(stored.stale),
        unrecorded: restore_names(stored.unrecorded),
        recorded_at: dates.collect(),
        applied: stored.applied,
    })
}

fn store_names(names: &BTreeSet<String>) -> Vec<&str> {
    names.iter().map(String::as_str).collect()
}

fn restore_names(names: Vec<&str>) -> BTreeSet<String> {
    names.into_iter().map(String::from).collect()
}

impl<'a> StoredPlace<'a> {
    fn of(test: &'a str, place: &'a Place) -> Self {
        Self {
            test,
            runner: &place.runner,
            selector: place.selector.iter().map(String::as_str).collect(),
            file: place.file.as_deref(),
            class: place.class.as_deref(),
        }
    }

    fn restore(self) -> Place {
        Place {
            runner: self.runner.to_owned(),
            selector: self.selector.into_iter().map(String::from).collect(),
            file: self.file.map(String::from),
            class: self.class.map(String::from),
        }
    }
}

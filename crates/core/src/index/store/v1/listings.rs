//! The section of runners' listings. Each is a text that only its runner reads.

use std::collections::BTreeMap;

use crate::index::store::encoding::{decode, encode};

pub(super) fn write(listings: &BTreeMap<String, String>) -> Vec<u8> {
    encode(&Vec::from_iter(listings))
}

pub(super) fn read(body: &[u8]) -> Option<BTreeMap<String, String>> {
    let stored: Vec<(&str, &str)> = decode(body)?;
    let listings = stored
        .into_iter()
        .map(|(key, text)| (key.into(), text.into()));
    Some(listings.collect())
}

//! A configuration file of any format, as dotted names and text values.

use std::collections::BTreeMap;
use std::path::Path;

use ctsel_base::error::{Error, Result};
use ctsel_base::open::{read_bytes, read_text};
use ctsel_base::text::line_at;
use ctsel_base::xml;
use ctsel_base::xml::Step;
use itertools::Itertools;
use serde::Deserialize;
use serde_json::Value;

const HINT: &str = "correct the file; its format goes by its extension";

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Syntax {
    Hadoop,
    #[default]
    Properties,
    Yaml,
    Toml,
    Json,
    Env,
    /// Name, tab, value, and perhaps a description.
    Tabs,
}

/// The parameters that a file sets.
#[derive(Clone, Default)]
pub struct Configuration {
    /// Each value that a name is given, in order. Programs differ in which one wins, so a change to any counts.
    pub(super) values: BTreeMap<String, Vec<String>>,
    pub(crate) syntax: Syntax,
}

/// A fault's line and cause.
type Fault = (u64, String);

impl Syntax {
    fn of(path: &Path, text: &str) -> Self {
        let name = path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .to_lowercase();
        let by_extension = name.rsplit('.').find_map(|extension| match extension {
            "xml" => Some(Self::Hadoop),
            "properties" => Some(Self::Properties),
            "yaml" | "yml" => Some(Self::Yaml),
            "toml" => Some(Self::Toml),
            "json" => Some(Self::Json),
            "env" => Some(Self::Env),
            "tsv" => Some(Self::Tabs),
            _ => None,
        });
        by_extension.unwrap_or(match text.trim_start().chars().next() {
            Some('<') => Self::Hadoop,
            Some('{') => Self::Json,
            _ => Self::Properties,
        })
    }

    /// A file of this syntax with these values, and its extension.
    pub(crate) fn write(self, values: &BTreeMap<&str, &str>) -> (String, &'static str) {
        let lines = |line: fn(&str, &str) -> String| {
            values
                .iter()
                .map(|(name, value)| line(name, value))
                .join("\n")
                + "\n"
        };
        let mut nested = Value::Object(Default::default());
        for (name, value) in values {
            let place = name.split('.').fold(&mut nested, |place, part| {
                *place = if place.is_object() {
                    place.take()
                } else {
                    Value::Null
                };
                &mut place[part]
            });
            *place = serde_json::from_str(value)
                .ok()
                .filter(|typed: &Value| typed.is_number() || typed.is_boolean())
                .unwrap_or_else(|| (*value).into());
        }
        match self {
            Self::Hadoop => {
                let property = |name: &str, value: &str| {
                    format!(
                        "<property><name>{}</name><value>{}</value></property>",
                        quick_xml::escape::escape(name),
                        quick_xml::escape::escape(value)
                    )
                };
                (
                    format!("<configuration>\n{}</configuration>\n", lines(property)),
                    "xml",
                )
            }
            Self::Properties | Self::Tabs => (
                lines(|name, value| {
                    format!(
                        "{}={}",
                        property_text(name, "=: #!"),
                        property_text(value, "")
                    )
                }),
                "properties",
            ),
            Self::Env => (
                lines(|name, value| {
                    format!("{name}={}", shlex::try_quote(value).unwrap_or_default())
                }),
                "env",
            ),
            // JSON is YAML too.
            Self::Json => (nested.to_string(), "json"),
            Self::Yaml => (nested.to_string(), "yaml"),
            Self::Toml => (toml::to_string(&nested).unwrap_or_default(), "toml"),
        }
    }
}

/// Text that Java reads back as it is, in any encoding.
fn property_text(text: &str, special: &str) -> String {
    let is_plain = |at: usize, unit: u16| {
        (0x20..0x7f).contains(&unit)
            && unit != 0x5c
            && !special.contains(char::from(unit as u8))
            && (at > 0 || unit != 0x20)
    };
    text.encode_utf16()
        .enumerate()
        .map(|(at, unit)| {
            if is_plain(at, unit) {
                char::from(unit as u8).to_string()
            } else {
                format!("\\u{unit:04x}")
            }
        })
        .collect()
}

impl Configuration {
    /// Reads Hadoop XML, properties, YAML, TOML, JSON, `.env`, or a table of names and values with tabs.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let text = read_text(path)?;
        let mut file = Self {
            syntax: Syntax::of(path, &text),
            ..Self::default()
        };
        let read = match file.syntax {
            Syntax::Hadoop => return file.read_hadoop(path, &read_bytes(path)?).map(|()| file),
            Syntax::Properties => file.read_properties(&text),
            Syntax::Env => file.read_env(&text),
            Syntax::Tabs => file.read_tabs(&text),
            Syntax::Json => serde_json::from_str(&text)
                .map_err(|error| (error.line() as u64, format!("{error}")))
                .and_then(|tree| file.read_tree(&tree)),
            Syntax::Toml => toml::from_str(&text)
                .map_err(|error| {
                    (
                        line_at(text.as_bytes(), error.span().map_or(0, |span| span.start)),
                        error.message().to_owned(),
                    )
                })
                .and_then(|tree| file.read_tree(&tree)),
            Syntax::Yaml => yaml_serde::Deserializer::from_str(&text)
                .try_for_each(|document| file.read_yaml(document)),
        };
        read.map(|()| file)
            .map_err(|(line, cause)| Error::input(path, cause, HINT).at_line(line.max(1)))
    }

    fn set(&mut self, name: &str, value: impl Into<String>) {
        self.values
            .entry(name.trim().to_owned())
            .or_default()
            .push(value.into());
    }

    fn read_hadoop(&mut self, path: &Path, bytes: &[u8]) -> Result<()> {
        let (mut open, mut name, mut value) = (Vec::<String>::new(), String::new(), String::new());
        xml::walk(path, bytes, |step| {
            match step {
                Step::Open(tag, _) if open.is_empty() && tag != "configuration" => {
                    return Err("the root is not <configuration>".into());
                }
                Step::Open(tag, _) if tag.ends_with(":include") => {
                    return Err("ctsel follows no include; give it the merged file".into());
                }
                Step::Open(tag, element) => {
                    if tag == "property" {
                        (name, value) = (
                            element.get("name")?.unwrap_or_default().into(),
                            element.get("value")?.unwrap_or_default().into(),
                        );
                    } else if open.last().is_some_and(|outer| outer == "configuration")
                        && tag != "configuration"
                    {
                        return Err(format!("<{tag}> stands where a <property> should").into());
                    }
                    open.push(tag.to_owned());
                }
                Step::Text(text) if open.last().is_some_and(|tag| tag == "name") => name += text,
                Step::Text(text) if open.last().is_some_and(|tag| tag == "value") => value += text,
                Step::Text(_) => {}
                Step::Close(tag) => {
                    open.pop();
                    match tag {
                        "property" if name.trim().is_empty() && !value.trim().is_empty() => {
                            return Err("a <property> has no <name>".into());
                        }
                        "property" if !name.trim().is_empty() => {
                            self.set(&name, std::mem::take(&mut value))
                        }
                        _ => {}
                    }
                }
            }
            Ok(())
        })
    }

    fn read_properties(&mut self, text: &str) -> Result<(), Fault> {
        // Java would take nearly any line as a name, and a broken file would pass for a harmless one.
        let is_foreign = |line: &str| {
            ["<<<<<<<", "=", "[", "\0"]
                .iter()
                .any(|start| line.trim_start().starts_with(start))
        };
        let mut continued = [false]
            .into_iter()
            .chain(text.lines().map(|line| line.ends_with('\\')));
        if let Some(at) = text
            .lines()
            .position(|line| continued.next() == Some(false) && is_foreign(line))
        {
            return Err((at as u64 + 1, "this line is not `name=value`".into()));
        }
        let mut lines =
            java_properties::PropertiesIter::new_with_encoding(text.as_bytes(), encoding_rs::UTF_8);
        lines
            .read_into(|name, value| self.set(&name, value))
            .map_err(|error| {
                (
                    error.line_number().unwrap_or(1) as u64,
                    "this line has a broken escape".into(),
                )
            })
    }

    fn read_env(&mut self, text: &str) -> Result<(), Fault> {
        // The library would fill in references from this process's environment.
        const DOLLAR: &str = "\u{e000}";
        let hidden = text.replace("\\$", DOLLAR).replace('$', DOLLAR);
        dotenvy::from_read_iter(hidden.as_bytes()).try_for_each(|entry| match entry {
            Ok((name, value)) => {
                self.set(&name, value.replace(DOLLAR, "$"));
                Ok(())
            }
            Err(error) => {
                let start = if let dotenvy::Error::LineParse(line, _) = error {
                    hidden.find(line.lines().next().unwrap_or_default())
                } else {
                    None
                };
                Err((
                    line_at(hidden.as_bytes(), start.unwrap_or(0)),
                    "this line is not `NAME=value`, or has an open quote, or a space outside quotes".into(),
                ))
            }
        })
    }

    fn read_tabs(&mut self, text: &str) -> Result<(), Fault> {
        for (line, number) in text
            .lines()
            .zip(1..)
            .filter(|(line, _)| !line.trim().is_empty())
        {
            let (name, value) = line
                .split('\t')
                .next_tuple()
                .ok_or((number, "this line has no tab".to_owned()))?;
            self.set(name, value);
        }
        Ok(())
    }

    fn read_yaml(&mut self, document: yaml_serde::Deserializer) -> Result<(), Fault> {
        let fault = |error: yaml_serde::Error| {
            (
                error.location().map_or(1, |place| place.line() as u64),
                format!("{error}"),
            )
        };
        let mut tree = yaml_serde::Value::deserialize(document).map_err(fault)?;
        tree.apply_merge().map_err(fault)?;
        let tree =
            serde_json::to_value(&tree).map_err(|_| (1, "a key is not plain text".to_owned()))?;
        if tree.is_null() {
            Ok(())
        } else {
            self.read_tree(&tree)
        }
    }

    fn read_tree(&mut self, tree: &Value) -> Result<(), Fault> {
        tree.as_object()
            .ok_or((1, "the file is no mapping from names to values".to_owned()))?
            .iter()
            .for_each(|(name, value)| self.flatten(name, value));
        Ok(())
    }

    fn flatten(&mut self, name: &str, value: &Value) {
        let text = |value: &Value| {
            value.as_str().map_or_else(
                || {
                    if value.is_null() {
                        String::new()
                    } else {
                        value.to_string()
                    }
                },
                String::from,
            )
        };
        match value {
            Value::Object(fields) => fields
                .iter()
                .for_each(|(field, value)| self.flatten(&format!("{name}.{field}"), value)),
            Value::Array(items) => self.set(name, items.iter().map(text).join(",")),
            _ => self.set(name, text(value)),
        }
    }
}

//! One version of one source file, and the declarations in it.

use std::borrow::Cow;
use std::path::Path;
use std::sync::OnceLock;

use bstr::{BString, ByteSlice};
use ctsel_lang::{Declaration, Kind, Language, Outline, Statement};

/// Where a file's text is.
pub(super) enum Text<'a> {
    Known(Vec<u8>),
    /// Below this root.
    OnDisk(&'a Path),
}

pub(super) struct Source<'a> {
    pub path: BString,
    pub language: &'static Language,
    text: Text<'a>,
    outline: OnceLock<Outline>,
}

impl<'a> Source<'a> {
    pub fn new(path: BString, text: Text<'a>) -> Self {
        Self {
            language: Language::of(&path),
            path,
            text,
            outline: OnceLock::new(),
        }
    }

    /// There is none if the file cannot be read.
    pub fn text(&self) -> Option<Cow<'_, [u8]>> {
        match &self.text {
            Text::Known(text) => Some(text.into()),
            Text::OnDisk(root) => Some(
                std::fs::read(root.join(self.path.to_path().ok()?))
                    .ok()?
                    .into(),
            ),
        }
    }

    /// It is empty if the file cannot be read, or its language has no grammar.
    pub fn outline(&self) -> &Outline {
        self.outline.get_or_init(|| {
            let outline = self.text().and_then(|text| self.language.outline(&text));
            outline.unwrap_or_default()
        })
    }

    /// The name by which it is imported.
    pub fn module(&self) -> &str {
        let name = self.language.module_name(&self.path);
        name.to_str().unwrap_or_default()
    }

    pub fn site(&'a self, place: usize) -> Site<'a> {
        Site {
            source: self,
            place,
        }
    }

    /// All its declarations.
    pub fn sites(&'a self) -> impl Iterator<Item = Site<'a>> {
        (0..self.outline().declarations.len()).map(|place| self.site(place))
    }

    /// Tells it from every other file and version.
    pub fn id(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }
}

/// A declaration in a source.
#[derive(Clone, Copy)]
pub(super) struct Site<'a> {
    pub source: &'a Source<'a>,
    pub place: usize,
}

impl<'a> Site<'a> {
    pub fn declaration(self) -> &'a Declaration {
        &self.source.outline().declarations[self.place]
    }

    pub fn statement(self, place: usize) -> &'a Statement {
        &self.source.outline().statements[place]
    }

    pub fn root(self) -> &'a Statement {
        self.statement(self.declaration().root)
    }

    pub fn members(self) -> impl Iterator<Item = Self> {
        let members = self.declaration().members.iter();
        members.map(move |&place| self.source.site(place))
    }

    /// This declaration, and each that holds it.
    pub fn with_holders(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), move |inner| {
            Some(self.source.site(inner.declaration().parent?))
        })
    }

    /// Its first name, or else nothing.
    pub fn name(self) -> &'a str {
        self.declaration().names.first().map_or("", String::as_str)
    }

    /// What a reason calls it.
    pub fn title(self) -> String {
        let own = self.declaration();
        match (own.kind, self.name()) {
            (_, "") => format!("the code at {}:{}", self.source.path, own.lines.start),
            (Kind::Function, name) => format!("{name}()"),
            (Kind::Import, name) => format!("the import of {name}"),
            (_, name) => name.to_owned(),
        }
    }
}

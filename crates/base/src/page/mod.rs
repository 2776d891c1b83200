//! The frame and the style of every HTML page.

use serde_json::Value;

/// Fills a template that extends `page.html`. Whatever it does not mark as safe is escaped.
pub fn render(template: &str, mut context: Value) -> String {
    context["style"] = include_str!("page.css").into();
    let mut environment = minijinja::Environment::new();
    environment
        .add_template("page.html", include_str!("page.html"))
        .expect("the template is valid");
    let page =
        environment.render_named_str("body.html", template, minijinja::value::Serde(context));
    page.expect("the template fits its context")
}

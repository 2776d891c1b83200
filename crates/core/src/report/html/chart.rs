//! Charts as SVG. Their colours are stand-ins that the style sheet replaces, so that one chart suits light and dark.

use std::ops::Range;

use plotters::coord::ranged1d::{DefaultFormatting, KeyPointHint};
use plotters::prelude::*;
use plotters::series::DashedLineSeries;
use serde::Serialize;

const NARROW: (u32, u32) = (380, 280);
const GRID: RGBColor = RGBColor(0, 0, 9);
const INK: RGBColor = RGBColor(0, 0, 8);

/// How a series is drawn. No two in a chart look alike without their colours.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Look {
    Dots,
    Solid,
    Dashed,
    Dotted,
    Crosses,
    Bars,
}

#[derive(Serialize)]
pub(super) struct Series {
    pub label: String,
    pub look: Look,
    #[serde(skip)]
    pub points: Vec<(f64, f64)>,
}

#[derive(Clone)]
pub(super) struct Axis {
    pub title: String,
    pub range: Range<f64>,
    pub is_log: bool,
    /// Whether only whole numbers are labelled.
    pub is_whole: bool,
}

/// A chart in two sizes, and what its legend needs.
#[derive(Serialize)]
pub(super) struct Chart {
    wide: String,
    narrow: String,
    series: Vec<Series>,
}

impl Axis {
    pub fn linear(title: impl Into<String>, range: Range<f64>) -> Self {
        Self {
            title: title.into(),
            range: range.start..range.end.max(range.start + 1e-9),
            is_log: false,
            is_whole: false,
        }
    }

    pub fn log(title: &str, range: Range<f64>) -> Self {
        Self {
            title: format!("{title}, log scale"),
            range: range.start..range.end.max(2.0 * range.start),
            is_log: true,
            is_whole: false,
        }
    }

    pub fn whole(self) -> Self {
        Self {
            is_whole: true,
            ..self
        }
    }
}

impl Ranged for Axis {
    type FormatOption = DefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, (from, to): (i32, i32)) -> i32 {
        let scale = |value: f64| {
            if self.is_log {
                value.max(self.range.start).ln()
            } else {
                value
            }
        };
        let share = (scale(*value) - scale(self.range.start))
            / (scale(self.range.end) - scale(self.range.start));
        from + (f64::from(to - from) * share).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        let within = |steps: &'static [f64]| {
            (-9..12)
                .flat_map(move |power| steps.iter().map(move |step| step * 10f64.powi(power)))
                .filter(|tick| (self.range.start * 0.999..=self.range.end * 1.001).contains(tick))
        };
        let ticks: Vec<f64> = match hint.max_num_points() {
            0 => Vec::new(),
            most if self.is_log => within(if within(&[1.0, 2.0, 5.0]).count() <= most {
                &[1.0, 2.0, 5.0]
            } else {
                &[1.0]
            })
            .collect(),
            _ => plotters::coord::types::RangedCoordf64::from(self.range.clone()).key_points(hint),
        };
        ticks
            .into_iter()
            .filter(|tick| !self.is_whole || (tick - tick.round()).abs() < 1e-9)
            .collect()
    }

    fn range(&self) -> Range<f64> {
        self.range.clone()
    }
}

impl Chart {
    pub fn new(x: &Axis, y: &Axis, series: Vec<Series>, size: (u32, u32)) -> Self {
        let [wide, narrow] = [size, NARROW].map(|size| {
            let mut svg = String::new();
            draw(&mut svg, size, x, y, &series).expect("a string takes any drawing");
            svg
        });
        Self {
            wide,
            narrow,
            series,
        }
    }
}

fn draw(
    svg: &mut String,
    size: (u32, u32),
    x: &Axis,
    y: &Axis,
    series: &[Series],
) -> Result<(), Box<dyn std::error::Error>> {
    let area = SVGBackend::with_string(svg, size).into_drawing_area();
    let mut chart = ChartBuilder::on(&area)
        .margin(8)
        .margin_right(22)
        .x_label_area_size(42)
        .y_label_area_size(56)
        .build_cartesian_2d(x.clone(), y.clone())?;
    let (font, label) = (("sans-serif", 16), |value: &f64| {
        format!("{}", (value * 1e6).round() / 1e6)
    });
    chart
        .configure_mesh()
        .max_light_lines(0)
        .bold_line_style(GRID)
        .axis_style(INK)
        .label_style(font)
        .axis_desc_style(font)
        .x_labels(size.0 as usize / 60)
        .y_labels(7)
        .x_label_formatter(&label)
        .y_label_formatter(&label)
        .x_desc(&x.title)
        .y_desc(&y.title)
        .draw()?;
    for (own, number) in series.iter().zip(1..).collect::<Vec<_>>().into_iter().rev() {
        let (colour, points) = (RGBColor(0, 0, number), own.points.iter().copied());
        let line = colour.stroke_width(2);
        match own.look {
            Look::Solid => chart.draw_series(LineSeries::new(points, line))?,
            Look::Dashed => chart.draw_series(DashedLineSeries::new(points, 8, 5, line))?,
            Look::Dotted => chart.draw_series(DashedLineSeries::new(points, 2, 4, line))?,
            Look::Dots => {
                chart.draw_series(points.map(|point| Circle::new(point, 4, colour.filled())))?
            }
            Look::Crosses => chart
                .draw_series(points.map(|point| Cross::new(point, 6, colour.stroke_width(1))))?,
            Look::Bars => chart.draw_series(points.map(|(at, height)| {
                Rectangle::new([(at - 0.4, 0.0), (at + 0.4, height)], colour.filled())
            }))?,
        };
    }
    Ok(area.present()?)
}

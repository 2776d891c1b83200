//! Charts as SVG. Their colours are stand-ins that the style sheet replaces, so that one chart suits light and dark.

use std::ops::Range;

use plotters::coord::ranged1d::{DefaultFormatting, KeyPointHint};
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;
use plotters::series::DashedLineSeries;
use serde::Serialize;

/// A width and a height, as plotters takes them.
pub(super) type Size = (u32, u32);
/// A place on both axes.
pub(super) type Point = (f64, f64);

const NARROW: Size = (380, 280);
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
    pub points: Vec<Point>,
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

impl Series {
    pub fn new(
        label: impl Into<String>,
        look: Look,
        points: impl IntoIterator<Item = Point>,
    ) -> Self {
        Self {
            label: label.into(),
            look,
            points: points.into_iter().collect(),
        }
    }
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

    fn scaled(&self, value: f64) -> f64 {
        if self.is_log {
            value.max(self.range.start).ln()
        } else {
            value
        }
    }

    /// These multiples of each power of ten, as far as the axis goes.
    fn log_ticks(&self, multiples: &[f64]) -> Vec<f64> {
        let shown = self.range.start * 0.999..=self.range.end * 1.001;
        let mut ticks = Vec::new();
        for power in -9..12 {
            ticks.extend(
                multiples
                    .iter()
                    .map(|multiple| multiple * 10f64.powi(power)),
            );
        }
        ticks.retain(|tick| shown.contains(tick));
        ticks
    }
}

impl Ranged for Axis {
    type FormatOption = DefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, (from, to): (i32, i32)) -> i32 {
        let start = self.scaled(self.range.start);
        let share = (self.scaled(*value) - start) / (self.scaled(self.range.end) - start);
        from + (f64::from(to - from) * share).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        let most = hint.max_num_points();
        if most == 0 {
            return Vec::new();
        }

        let mut ticks;
        if self.is_log {
            ticks = self.log_ticks(&[1.0, 2.0, 5.0]);
            if ticks.len() > most {
                ticks = self.log_ticks(&[1.0]);
            }
        } else {
            ticks = RangedCoordf64::from(self.range.clone()).key_points(hint);
        }
        if self.is_whole {
            ticks.retain(|tick| (tick - tick.round()).abs() < 1e-9);
        }
        ticks
    }

    fn range(&self) -> Range<f64> {
        self.range.clone()
    }
}

impl Chart {
    pub fn new(x: &Axis, y: &Axis, series: Vec<Series>, size: Size) -> Self {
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
    size: Size,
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
    let font = ("sans-serif", 16);
    let label = |value: &f64| format!("{}", (value * 1e6).round() / 1e6);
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

    // The first series is drawn last, so that it lies on top.
    for (at, own) in series.iter().enumerate().rev() {
        let colour = RGBColor(0, 0, at as u8 + 1);
        let points = own.points.iter().copied();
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

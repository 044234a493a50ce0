// One unit or two, side by side: their scores, amplitudes, waveforms and correlograms.

const LAG_MS = 25;
const layoutOf = (name) => structuredClone(overview.layouts[name]);
const onPanel = (index) => (index ? { xaxis: `x${index + 1}`, yaxis: `y${index + 1}` } : {});
const commas = (number) => number.toLocaleString("en");

function titled(layouts, titles) {
  const layout = layouts[titles.length];
  titles.forEach((title, index) => (layout.annotations[index].text = title));
  return layout;
}

// Scores

const mean = (rows) => rows[0].map((_, at) => sum(rows.map((row) => row[at])) / rows.length);
const minus = (a, b, times = 1) => a.map((each, at) => each - times * b[at]);

function scaledToOne(vector) {
  const length = Math.hypot(...vector) || 1;
  return vector.map((each) => each / length);
}

// Power iteration: the direction of most variance at right angles to those already taken.
function nextAxis(covariance, taken) {
  let axis = covariance.map((_, at) => Math.cos(at + taken.length));
  for (let round = 0; round < 200; round++) {
    const stretched = covariance.map((row) => dot(row, axis));
    axis = scaledToOne(taken.reduce((rest, old) => minus(rest, old, dot(rest, old)), stretched));
  }
  return axis;
}

// Three axes on the channels that all the pieces share. For two units the first joins their means.
function scoreAxes(units) {
  const samples = units.flatMap((unit) => unit.pieces.map((piece) => sampleOf(piece.sorted)));
  const all = [...new Set(samples.flatMap((sample) => sample.channels))];
  const shared = all.filter((channel) => samples.every((it) => it.channels.includes(channel)));
  const [channels, width] = [shared.length ? shared : all, samples[0].scoreWaveforms.length];
  const rowsOf = (piece) => {
    const { scores, channels: own } = sampleOf(piece.sorted);
    const columns = channels.flatMap((channel) =>
      Array.from({ length: width }, (_, component) => own.indexOf(channel) * width + component),
    );
    return spikesOf(piece).map((spike) => columns.map((column) => scores[spike][column] ?? 0));
  };
  const clusters = units.map((unit) => unit.pieces.flatMap(rowsOf)).filter((rows) => rows.length);
  if (!clusters.length) return [{}, {}, {}];
  const centres = clusters.map(mean);
  const residuals = clusters.flatMap((rows, at) => rows.map((row) => minus(row, centres[at])));
  const columns = centres[0].map((_, at) => residuals.map((row) => row[at]));
  const covariance = columns.map((a) => columns.map((b) => dot(a, b)));
  const axes = centres.length > 1 ? [scaledToOne(minus(centres[1], centres[0]))] : [];
  while (axes.length < 3) axes.push(nextAxis(covariance, axes));
  const weights = (axis, slot) => axis.slice(slot * width, (slot + 1) * width).map(rounded);
  return axes.map((axis) => Object.fromEntries(channels.map((it, at) => [it, weights(axis, at)])));
}

const rounded = (weight) => Number(weight.toFixed(4));

// The layout's `meta` says what the axes are, for a split that is drawn on them.
function scatter(units, x, y, layout, caption) {
  const data = units.map((unit, index) => ({
    x: unit.pieces.flatMap((piece) => along(piece, x)),
    y: unit.pieces.flatMap((piece) => along(piece, y)),
    name: `Unit ${unit.id}`,
    mode: "markers",
    marker: { color: overview.colours[index], size: unit.count < 200 ? 5 : 3.5, opacity: 0.6 },
    hoverinfo: "none",
  }));
  const [drawn, count] = [sum(data.map((it) => it.x.length)), sum(units.map((it) => it.count))];
  if (drawn < count) caption += ` ${commas(drawn)} of ${commas(count)} are shown.`;
  layout = { ...layout, dragmode: "lasso", hovermode: false, meta: { x, y } };
  return { data, layout, caption };
}

function scoresFigure(units) {
  const [axes, layout] = [scoreAxes(units), layoutOf("scores")];
  const names =
    units.length > 1 ? ["Between their means", "PC 1", "PC 2"] : ["PC 1", "PC 2", "PC 3"];
  const [x, y] = $("#plane").value.split(",");
  layout.xaxis.title.text = `${names[x]} (noise SD)`;
  layout.yaxis.title.text = `${names[y]} (noise SD)`;
  return scatter(units, axes[x], axes[y], layout, "Draw round spikes to split.");
}

function amplitudesFigure(units) {
  const caption = "Draw round spikes here too.";
  return scatter(units, "time", "amplitude", layoutOf("amplitudes"), caption);
}

// Waveforms

// The mean of its unit, moved by as much as its spikes' scores differ from that unit's.
function pieceWaveform({ sorted, kept }, channel) {
  const { meanChannels, channels, scores, scoreWaveforms, noise, ...sample } = sampleOf(sorted);
  const slot = meanChannels.indexOf(channel);
  if (!kept || slot < 0 || !channels.includes(channel)) return sample.mean[slot];
  const shifts = minus(mean(kept.map((spike) => scores[spike])), mean(scores));
  const first = channels.indexOf(channel) * scoreWaveforms.length;
  const moved = (wave, shape, at) => minus(wave, shape, -shifts[first + at] * noise[slot]);
  return scoreWaveforms.reduce(moved, sample.mean[slot]);
}

function waveform(unit, channel) {
  const pieces = unit.pieces.filter((piece) => pieceWaveform(piece, channel));
  const waves = pieces.map((piece) => pieceWaveform(piece, channel));
  const counts = pieces.map((piece) => countOf(piece) || 1);
  const valuesAt = (at) => waves.map((wave) => wave[at]);
  return waves[0]?.map((_, at) => dot(counts, valuesAt(at)) / sum(counts)) ?? [];
}

function waveformsFigure(units) {
  const layouts = layoutOf("waveforms");
  const ranked = units.map((unit) => sampleOf(unit.pieces[0].sorted).meanChannels);
  const inTurn = ranked[0].flatMap((channel, rank) => [channel, ranked[1]?.[rank] ?? channel]);
  const channels = [...new Set(inTurn)].slice(0, Object.keys(layouts).length).sort((a, b) => a - b);
  const data = units.flatMap((unit, index) =>
    channels.map((channel, panel) => ({
      x: overview.window,
      y: waveform(unit, channel),
      mode: "lines",
      line: { color: overview.colours[index], width: 1.8 },
      ...onPanel(panel),
    })),
  );
  const layout = titled(
    layouts,
    channels.map((channel) => overview.channelNames[channel]),
  );
  return { data, layout, caption: "By channel, where they are largest." };
}

// Correlograms

function trainOf(unit) {
  const times = (piece) => (piece.kept ? along(piece, "time") : [...sampleOf(piece.sorted).train]);
  return Float64Array.from(unit.pieces.flatMap(times)).sort();
}

function lagCounts(from, to) {
  const counts = new Array(2 * LAG_MS).fill(0);
  let first = 0;
  from.forEach((time, spike) => {
    while (to[first] < time - LAG_MS / 1000) first++;
    for (let other = first; to[other] < time + LAG_MS / 1000; other++) {
      const bin = Math.floor((to[other] - time) * 1000 + LAG_MS + 1e-6);
      if (bin in counts && (from !== to || other !== spike)) counts[bin]++;
    }
  });
  return counts;
}

function correlogramsFigure(units) {
  const trains = units.map(trainOf);
  const pairs =
    units.length > 1
      ? [
          [0, 0],
          [0, 1],
          [1, 1],
        ]
      : [[0, 0]];
  const data = pairs.map(([a, b], panel) => ({
    type: "bar",
    x0: 0.5 - LAG_MS,
    y: lagCounts(trains[a], trains[b]),
    marker: { color: a === b ? overview.colours[a] : template.layout.font.color },
    ...onPanel(panel),
  }));
  const name = ([a, b]) =>
    a === b ? `Unit ${units[a].id}` : `${units[b].id} around ${units[a].id}`;
  const layout = { ...titled(layoutOf("correlograms"), pairs.map(name)), bargap: 0 };
  const [used, count] = [sum(trains.map((it) => it.length)), sum(units.map((it) => it.count))];
  let caption = "One neuron leaves a gap at zero, and so do two parts of one.";
  if (used < count) caption += ` From ${commas(used)} of ${commas(count)} spikes.`;
  return { data, layout, caption };
}

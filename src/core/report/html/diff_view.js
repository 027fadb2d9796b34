
// A unified diff as two columns, with the words that changed marked. A narrow one is stacked by widgets.css.

const wordsOf = text => text.match(/[\p{L}\p{N}_]+|\s+|[^]/gu) ?? [];

// The pairs of indices, rising on both sides, whose scores have the greatest sum.
function bestPairs(countA, countB, score) {
  const stride = countB + 1;
  const best = new Float64Array((countA + 1) * stride);
  for (let a = countA - 1; a >= 0; --a) {
    for (let b = countB - 1, at = a * stride + b; b >= 0; --b, --at) {
      best[at] = Math.max(best[at + 1], best[at + stride], best[at + stride + 1] + score(a, b));
    }
  }
  const pairs = [];
  for (let a = 0, b = 0; a < countA && b < countB;) {
    const at = a * stride + b;
    if (score(a, b) > 0 && best[at] === best[at + stride + 1] + score(a, b)) pairs.push([a++, b++]);
    else if (best[at] === best[at + stride]) ++a;
    else ++b;
  }
  return pairs;
}

// For each of two lines, its runs of changed and of unchanged text.
function changedRuns(lines) {
  const [a, b] = lines.map(wordsOf);
  const shorter = Math.min(a.length, b.length);
  let start = 0;
  let end = 0;
  while (start < shorter && a[start] === b[start]) ++start;
  while (end < shorter - start && a.at(-1 - end) === b.at(-1 - end)) ++end;
  const [countA, countB] = [a.length - start - end, b.length - start - end];
  // Aligning is quadratic, so the middle of a very long line is marked as a whole.
  const pairs = countA * countB > 100_000 ? [] : bestPairs(countA, countB, (i, j) => +(a[start + i] === b[start + j]));
  return [a, b].map((words, side) => {
    const kept = new Set(pairs.map(pair => start + pair[side]));
    const runs = [];
    words.forEach((word, index) => {
      const isChanged = index >= start && index < words.length - end && !kept.has(index);
      if (runs.at(-1)?.isChanged === isChanged) runs.at(-1).text += word;
      else runs.push({isChanged, text: word});
    });
    return runs;
  });
}

// Where one side has more lines, puts each beside the one that it is most like.
function similarLines(removed, added) {
  if (removed.length === added.length || removed.length * added.length > 400) return [];
  const [a, b] = [removed, added].map(lines => lines.map(line => new Set(line.text.slice(0, 200).match(/\w+/g))));
  return bestPairs(a.length, b.length, (i, j) => {
    const likeness = [...a[i]].filter(word => b[j].has(word)).length / Math.max(a[i].size, b[j].size, 1);
    return likeness > 0.4 ? likeness : 0;
  });
}

// Rows are {note} or {a, b, isChange}, where a side is {number, text} or absent.
function diffRows(unified) {
  const rows = [];
  let [numberA, numberB] = [1, 1];
  let [removed, added, notes] = [[], [], []];
  function endChange() {
    if (removed.length + added.length === 0) return;
    let [a, b] = [0, 0];
    for (const [nextA, nextB] of [...similarLines(removed, added), [removed.length, added.length]]) {
      while (a < nextA || b < nextB) rows.push({a: a < nextA && removed[a++], b: b < nextB && added[b++], isChange: true});
      if (a < removed.length) rows.push({a: removed[a++], b: added[b++], isChange: true});
    }
    rows.push(...notes);
    [removed, added, notes] = [[], [], []];
  }
  for (const line of unified.replace(/\n$/, '').split('\n')) {
    const text = line.slice(1);
    if (line[0] === '-') {
      if (added.length > 0) endChange();
      removed.push({number: numberA++, text});
    } else if (line[0] === '+') {
      added.push({number: numberB++, text});
    } else if (line[0] === '\\' && removed.length + added.length > 0) {
      notes.push({note: `${added.length > 0 ? 'B' : 'A'}:${text}`});
    } else {
      endChange();
      const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(line);
      if (hunk) [numberA, numberB] = [+hunk[1], +hunk[2]];
      rows.push(line[0] === ' ' ? {a: {number: numberA++, text}, b: {number: numberB++, text}} : {note: line});
    }
  }
  endChange();
  return rows;
}

// Laying out a line of megabytes takes seconds, so its middle waits behind a button.
function foldedText(text) {
  const kept = 300;
  if (text.length < 4 * kept) return [text];
  const middle = text.slice(kept, -kept);
  const button = element('button', {class: 'plain', click: () => button.replaceWith(middle)},
                         ` [ ${counted(middle.length, 'more character')} ] `);
  return [text.slice(0, kept), button, text.slice(-kept)];
}

function drawDiffRow({note, a, b, isChange}, sides) {
  if (note !== undefined) return element('tr', {}, element('td', {class: 'note', colspan: 2 * sides.length}, note));
  const runs = isChange && a && b && changedRuns([a.text, b.text]);
  return element('tr', {class: isChange ? undefined : 'same'}, ...sides.flatMap(side => {
    const line = [a, b][side];
    const kind = !line ? 'none' : isChange ? ['old', 'new'][side] : '';
    const cell = element('td', {class: kind});
    for (const {isChanged, text} of runs ? runs[side] : line ? [line] : []) {
      cell.append(...isChanged ? [element('mark', {}, ...foldedText(text))] : foldedText(text));
    }
    const sign = isChange ? '−+'[side] : ' ';
    return [element('td', {class: `number ${kind}`}, line && `${line.number} ${sign}`), cell];
  }));
}

function diffView(unified) {
  const rows = diffRows(unified);
  const last = rows.reduce((most, {a, b}) => Math.max(most, a?.number ?? 0, b?.number ?? 0), 0);
  // All of an added function is on one side, and an empty column would take half of the room.
  const used = [0, 1].filter(side => rows.some(({a, b}) => [a, b][side]));
  const sides = used.length > 0 ? used : [0, 1];
  const head = element('tr', {}, ...sides.flatMap(side => [element('th', {class: 'gutter'}), element('th', {}, 'AB'[side])]));
  const body = element('tbody');
  const more = inBatches(body, rows, 'line', row => drawDiffRow(row, sides));
  const view = element('div', {class: 'diff'}, element('table', {}, element('thead', {}, head), body), more);
  view.style.setProperty('--gutter', `${String(last).length * 6 + 22}px`);
  return view;
}

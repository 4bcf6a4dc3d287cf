package tui

import (
	"cmp"
	"strings"
	"time"

	"github.com/bolthole-dev/bolthole/internal/framework"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/topology"
	"github.com/bolthole-dev/bolthole/internal/view"
)

// story is a message's summary, journey and error.
func (a *shell) story(l *letter.Letter, fullStack bool) (d document) {
	facts := []line{plain.of(l.Key), dim.of(l.Message.ContentType), dim.of(human.Bytes(len(l.Message.Body)))}
	if l.Failure.HasRetries {
		facts = append(facts, dim.f("retries %d", l.Failure.Retries))
	}
	if l.Redrives > 0 {
		facts = append(facts, warning.f("redriven %d×", l.Redrives))
	}
	d.add(cat(heading.of(l.ID), gap(2), hang, dotted(facts...)))
	a.journey(&d, l)
	if text := l.ErrorText(); text != "" || l.Failure.Stack != "" {
		d.section("Error", dim.of(l.Failure.Framework))
		d.add(indented(2, strong.lines(text))...)
		d.add(indented(2, stackLines(l.Failure.Stack, fullStack))...)
	}
	return d
}

func (a *shell) journey(d *document, l *letter.Letter) {
	type row struct {
		when string
		text line
	}
	clock := func(at time.Time) string {
		if at.IsZero() {
			return none
		}
		return a.clock(at)
	}
	published := cat(plain.of("published to "), nodeName(topology.ExchangeNode(l.Exchange)), plain.of(" as "),
		literal.of(cmp.Or(l.Key, `""`)))
	rows := []row{{clock(l.Message.Timestamp), published}}
	for _, step := range view.Journey(l) {
		what := bad.of(step.What)
		if step.What == string(message.Expired) {
			what = warning.of(step.What)
		}
		times := plain.of(view.If(step.Count > 1, " ×"+human.Count(step.Count)))
		parked := dim.of(view.If(step.ParkedBy != "", ", and parked by "+step.ParkedBy))
		rows = append(rows, row{clock(step.At), cat(what, times, plain.of(" in "), strong.of(step.Queue), parked)})
	}
	width := len("now")
	for _, r := range rows {
		width = max(width, len(r.when))
	}
	d.section("Journey")
	for _, r := range rows {
		d.wideField(r.when, width, r.text)
	}
	now := cat(plain.of("in "), strong.of(l.Queue))
	if l.Offset.Known {
		now = cat(now, plain.of(" at offset "), figure(l.Offset))
	}
	if l.ReturnsLeft.Known {
		now = dotted(now, warning.f("%s left under its delivery limit", human.Plural(l.ReturnsLeft.Value, "return")))
	}
	d.wideField("now", width, now)
	for _, text := range []string{l.Failure.Ambiguous, l.Failure.Caution} {
		if text != "" {
			d.add(cat(gap(2), caution(text)))
		}
	}
}

// stackLines puts the root cause first. Unless full, each exception keeps only its first frames.
func stackLines(stack string, full bool) (lines []line) {
	const fewFrames = 3
	frames := 0
	endException := func() {
		if frames > fewFrames && !full {
			lines = append(lines, cat(dim.f("    … %s more; ", human.Count(frames-fewFrames)), keyHint("s", "shows all")))
		}
		frames = 0
	}
	for row := range strings.Lines(framework.RootCauseFirst(stack)) {
		text := strings.TrimSpace(row)
		switch {
		case text == "":
		case row[0] != ' ' && row[0] != '\t' && row[0] != '#':
			endException()
			lines = append(lines, warning.of(text))
		default:
			frames++
			if full || frames <= fewFrames {
				lines = append(lines, cat(gap(4), hang, dim.of(text)))
			}
		}
	}
	endException()
	return lines
}

// describeHeaders leaves out what the summary, the journey and the error have already said.
func describeHeaders(d *document, l *letter.Letter) {
	headers, width := view.Headers(l), labelWidth
	for _, h := range headers {
		width = max(width, min(len(h.Name), 28))
	}
	var properties []line
	for _, p := range view.Properties(l) {
		if p.Name != "content_type" {
			properties = append(properties, cat(dim.of(p.Name+"="), fieldValue(p)))
		}
	}
	if len(properties)+len(headers) > 0 {
		d.section("Headers")
	}
	d.wideField("properties", width, join(gap(1), properties...))
	for _, h := range headers {
		value := fieldValue(h)
		if h.InError {
			value = dim.of("(under Error, above)")
		}
		d.wideField(h.Name, width, value)
	}
}

// fieldValue writes a property's or a header's value.
func fieldValue(f view.Field) line {
	if f.IsText {
		return quoted.of(f.Value)
	}
	return literal.of(f.Value)
}

// glimpse is a message for a preview, which is drawn at every key.
func (a *shell) glimpse(l *letter.Letter) document {
	d := a.story(l, false)
	d.section("Body")
	d.add(indented(2, bodyGlimpse(l))...)
	return d
}

func bodyGlimpse(l *letter.Letter) []line {
	const most = 4 << 10
	if body := l.Message.Body; l.Compression() == "" && len(body) <= most {
		return bodyLines(body, view.FormOf(body), most)
	}
	return []line{dotted(dim.of(human.Bytes(len(l.Message.Body))), dim.of(l.Compression()), dim.of("open the message to see it"))}
}

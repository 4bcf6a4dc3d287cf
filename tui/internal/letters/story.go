package letters

import (
	"cmp"
	"strings"
	"time"

	"github.com/bolthole-dev/bolthole/internal/framework"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/spool"
	"github.com/bolthole-dev/bolthole/internal/topology"
	"github.com/bolthole-dev/bolthole/internal/view"
	"github.com/bolthole-dev/bolthole/tui/internal/draw"
	"github.com/bolthole-dev/bolthole/tui/internal/shell"
)

// story is a message's summary, journey and error.
func story(ui *shell.Shell, l spool.Outline, fullStack bool) (d draw.Document) {
	facts := []draw.Line{
		draw.Plain.Of(l.Key), draw.Dim.Of(l.Message.ContentType), draw.Dim.Of(human.Bytes(l.Size)),
	}
	if l.Failure.HasRetries {
		facts = append(facts, draw.Dim.Sprintf("retries %d", l.Failure.Retries))
	}
	if l.Redrives > 0 {
		facts = append(facts, draw.Warning.Sprintf("redriven %d×", l.Redrives))
	}
	d.Add(draw.Cat(draw.Heading.Of(l.ID), draw.Gap(2), draw.Hang, draw.Dotted(facts...)))
	journey(ui, &d, l.Letter)
	if text := l.ErrorText(); text != "" || l.Failure.Stack != "" {
		d.Section("Error", draw.Dim.Of(l.Failure.Framework))
		d.Add(draw.Indented(2, draw.Strong.Lines(text))...)
		d.Add(draw.Indented(2, stackLines(l.Failure.Stack, fullStack))...)
	}
	return d
}

func journey(ui *shell.Shell, d *draw.Document, l *letter.Letter) {
	type row struct {
		when string
		text draw.Line
	}
	clock := func(at time.Time) string {
		if at.IsZero() {
			return draw.None
		}
		return ui.Clock(at)
	}
	published := draw.Cat(draw.Plain.Of("published to "), draw.NodeName(topology.ExchangeNode(l.Exchange)),
		draw.Plain.Of(" as "),
		draw.Literal.Of(cmp.Or(l.Key, `""`)))
	rows := []row{{clock(l.Message.Timestamp), published}}
	for _, step := range view.Journey(l) {
		what := draw.Bad.Of(step.What)
		if step.What == string(message.Expired) {
			what = draw.Warning.Of(step.What)
		}
		times := draw.Plain.Of(view.If(step.Count > 1, " ×"+human.Count(step.Count)))
		parked := draw.Dim.Of(view.If(step.ParkedBy != "", ", and parked by "+step.ParkedBy))
		rows = append(rows, row{
			clock(step.At), draw.Cat(what, times, draw.Plain.Of(" in "), draw.Strong.Of(step.Queue), parked),
		})
	}
	width := len("now")
	for _, r := range rows {
		width = max(width, len(r.when))
	}
	d.Section("Journey")
	for _, r := range rows {
		d.WideField(r.when, width, r.text)
	}
	now := draw.Cat(draw.Plain.Of("in "), draw.Strong.Of(l.Queue))
	if l.Offset.Known {
		now = draw.Cat(now, draw.Plain.Of(" at offset "), draw.Figure(l.Offset))
	}
	if l.ReturnsLeft.Known {
		now = draw.Dotted(now,
			draw.Warning.Sprintf("%s left under its delivery limit", human.Plural(l.ReturnsLeft.Value, "return")))
	}
	d.WideField("now", width, now)
	if l.Failure.Ambiguous != "" {
		d.Add(draw.Cat(draw.Gap(2), draw.Caution(l.Failure.Ambiguous)))
	}
}

// stackLines puts the root cause first. Unless full, each exception keeps only its first frames.
func stackLines(stack string, full bool) (lines []draw.Line) {
	const fewFrames = 3
	frames := 0
	endException := func() {
		if frames > fewFrames && !full {
			lines = append(lines, draw.Cat(draw.Dim.Sprintf("    … %s more; ", human.Count(frames-fewFrames)),
				draw.KeyHint("s", "shows all")))
		}
		frames = 0
	}
	for row := range strings.Lines(framework.RootCauseFirst(stack)) {
		text := strings.TrimSpace(row)
		switch {
		case text == "":
		case row[0] != ' ' && row[0] != '\t' && row[0] != '#':
			endException()
			lines = append(lines, draw.Warning.Of(text))
		default:
			frames++
			if full || frames <= fewFrames {
				lines = append(lines, draw.Cat(draw.Gap(4), draw.Hang, draw.Dim.Of(text)))
			}
		}
	}
	endException()
	return lines
}

// describeHeaders leaves out what the summary, the journey and the error have already said.
func describeHeaders(d *draw.Document, l *letter.Letter) {
	headers, width := view.Headers(l), draw.LabelWidth
	for _, h := range headers {
		width = max(width, min(len(h.Name), 28))
	}
	var properties []draw.Line
	for _, p := range view.Properties(l) {
		if p.Name != "content_type" {
			properties = append(properties, draw.Cat(draw.Dim.Of(p.Name+"="), fieldValue(p)))
		}
	}
	if len(properties)+len(headers) > 0 {
		d.Section("Headers")
	}
	d.WideField("properties", width, draw.Join(draw.Gap(1), properties...))
	for _, h := range headers {
		value := fieldValue(h)
		if h.InError {
			value = draw.Dim.Of("(under Error, above)")
		}
		d.WideField(h.Name, width, value)
	}
}

// fieldValue writes a property's or a header's value.
func fieldValue(f view.Field) draw.Line {
	if f.IsText {
		return draw.Quoted.Of(f.Value)
	}
	return draw.Literal.Of(f.Value)
}

// glimpse is a message for a preview, which is drawn at every key.
func glimpse(ui *shell.Shell, l spool.Outline) draw.Document {
	d := story(ui, l, false)
	d.Section("Body")
	d.Add(draw.Indented(2, bodyGlimpse(l))...)
	return d
}

// glimpseBytes is the largest body that is decoded for a row or a preview. It must not wait for the decoding budget.
const glimpseBytes = 4 << 10

// quickBody is a small body in its best form, and otherwise the start of the body as it came.
func quickBody(l spool.Outline) (body []byte, small bool) {
	body = l.Message.Body
	small = l.Compression() == "" && len(body) <= glimpseBytes
	if small {
		l.Open(func(c letter.Content) { body = c.Best() })
	}
	return body, small
}

func bodyGlimpse(l spool.Outline) []draw.Line {
	if body, small := quickBody(l); small {
		return bodyLines(body, view.FormOf(body), glimpseBytes)
	}
	return []draw.Line{
		draw.Dotted(draw.Dim.Of(human.Bytes(l.Size)), draw.Dim.Of(l.Compression()),
			draw.Dim.Of("open the message to see it")),
	}
}

package tui

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/bolthole-dev/bolthole/internal/framework"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/message"
)

// letterPage is the message under its list's cursor.
type letterPage struct {
	pager
	task
	list      *letterList
	shown     *letter.Letter
	fullStack bool
	body      decoded
	draft     string // the body as last edited
}

// decoded is a body, ready to show. Its lines are nil while it is being worked on.
type decoded struct {
	text         string
	form         bodyForm
	json, isText bool
	lines        []line
	err          error // it is shown as it came
}

func newLetterPage(list *letterList) *letterPage {
	s := &letterPage{list: list}
	s.turn(0)
	return s
}

// turn shows another message of the list.
func (s *letterPage) turn(by int) {
	s.list.messages.move(by)
	if l, ok := s.list.messages.current(); ok && l != s.shown {
		s.shown, s.top, s.draft = l, 0, ""
		s.decode(bestForm)
	}
}

func (s *letterPage) nextForm() {
	next := (s.body.form + 1) % bodyForms
	if next == asJSON && !s.body.json {
		next = asText
	}
	s.decode(func([]byte) bodyForm { return next })
}

func (s *letterPage) decode(choose func([]byte) bodyForm) {
	const small = 32 << 10
	l, ctx := s.shown, s.restart(s.list.a.ctx)
	work := func() (decoded, error) {
		body, err := l.Body()
		form := choose(body)
		return decoded{string(body), form, json.Valid(body), isText(body), bodyLines(body, form, bodyShown), err}, nil
	}
	show := func(body decoded, _ error) {
		s.body = body
		s.compose()
	}
	if l.Compression() == "" && len(l.Message.Body) <= small {
		show(work())
	} else {
		show(decoded{}, nil)
		background(ctx, s.list.a, work, show)
	}
}

func (s *letterPage) toggleStack() {
	s.fullStack = !s.fullStack
	s.compose()
}

func (s *letterPage) compose() {
	l := s.shown
	d := s.list.a.story(l, s.fullStack)
	describeHeaders(&d, l)
	if s.body.lines == nil {
		d.section("Body", dim.of("decoding…"))
	} else {
		d.section("Body", dim.of(s.body.form.String()), dim.of(human.Bytes(len(s.body.text))), dim.of(l.Compression()))
	}
	if s.body.err != nil {
		d.add(cat(gap(2), caution(s.body.err.Error())))
	}
	d.add(indented(2, s.body.lines)...)
	s.show(d)
}

// story is a message's summary, journey and error.
func (a *app) story(l *letter.Letter, fullStack bool) (d document) {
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

func (a *app) journey(d *document, l *letter.Letter) {
	type step struct {
		at   time.Time
		text line
	}
	from := cat(plain.of("published to "), nodeName(exchangeAt("", l.Exchange).Node), plain.of(" as "), literal.of(cmp.Or(l.Key, `""`)))
	var steps []step
	for _, death := range slices.Backward(l.Deaths) {
		what := bad.of(string(death.Reason))
		if death.Reason == message.Expired {
			what = warning.of(string(death.Reason))
		}
		if death.Count > 1 {
			what = cat(what, plain.f(" ×%s", human.Count(death.Count)))
		}
		steps = append(steps, step{death.Time, cat(what, plain.of(" in "), strong.of(death.Queue))})
	}
	slices.SortStableFunc(steps, func(a, b step) int { return a.at.Compare(b.at) })
	steps = slices.Insert(steps, 0, step{l.Message.Timestamp, from})
	if f := l.Failure; f.Origin != "" && l.Reason == "" {
		steps = append(steps, step{f.At, cat(bad.of("failed"), plain.of(" in "), strong.of(f.Origin), dim.of(", and parked by "+f.Framework))})
	}
	width := len("now")
	for _, s := range steps {
		if !s.at.IsZero() {
			width = max(width, len(a.clock(s.at)))
		}
	}
	d.section("Journey")
	for _, s := range steps {
		when := none
		if !s.at.IsZero() {
			when = a.clock(s.at)
		}
		d.wideField(when, width, s.text)
	}
	now := cat(plain.of("in "), strong.of(l.Queue))
	if l.Offset.Known {
		now = cat(now, plain.of(" at offset "), figure(l.Offset))
	}
	if l.ReturnsLeft.Known {
		now = dotted(now, warning.f("%s left under its delivery limit", human.Plural(l.ReturnsLeft.Value, "return")))
	}
	d.wideField("now", width, now)
	if l.Failure.Ambiguous != "" {
		d.add(cat(gap(2), caution(l.Failure.Ambiguous)))
	}
}

// stackLines puts the root cause first. Unless full, each exception keeps only its first frames.
func stackLines(stack string, full bool) (lines []line) {
	const fewFrames = 3
	frames := 0
	endException := func() {
		if frames > fewFrames && !full {
			lines = append(lines, cat(dim.f("    … %s more; ", count(frames-fewFrames)), keyHint("s", "shows all")))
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

func isDeathHeader(name string) bool {
	return name == "x-death" || strings.HasPrefix(name, "x-first-death-") || strings.HasPrefix(name, "x-last-death-")
}

// describeHeaders leaves out what the journey and the error have already said.
func describeHeaders(d *document, l *letter.Letter) {
	properties, headers := l.Message.Properties(), maps.Clone(l.Message.Headers)
	maps.DeleteFunc(headers, func(name string, _ any) bool { return len(l.Deaths) > 0 && isDeathHeader(name) })
	delete(properties, "content_type")
	width := labelWidth
	for name := range headers {
		width = max(width, min(len(name), 28))
	}
	var set []line
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		set = append(set, cat(dim.of(name+"="), valueLine(message.Plain(properties[name]))))
	}
	if len(set)+len(headers) > 0 {
		d.section("Headers")
	}
	d.wideField("properties", width, join(gap(1), set...))
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		value := valueLine(message.Plain(headers[name]))
		if text := message.Text(headers[name]); text != "" && (text == l.Failure.Stack || text == l.Failure.Error) {
			value = dim.of("(under Error, above)")
		}
		d.wideField(name, width, value)
	}
}

// valueLine writes a header's value, as message.Plain gives it.
func valueLine(value any) line {
	switch v := value.(type) {
	case string:
		return quoted.of(cmp.Or(v, `""`))
	case time.Time:
		return literal.of(v.UTC().Format(time.RFC3339))
	}
	if doc, err := json.Marshal(value); err == nil {
		return literal.of(string(doc))
	}
	return literal.f("%v", value) // NaN has no JSON
}

// glimpse is a message for a preview, which is drawn at every key.
func (a *app) glimpse(l *letter.Letter) document {
	d := a.story(l, false)
	d.section("Body")
	d.add(indented(2, bodyGlimpse(l))...)
	return d
}

func bodyGlimpse(l *letter.Letter) []line {
	const most = 4 << 10
	if body := l.Message.Body; l.Compression() == "" && len(body) <= most {
		return bodyLines(body, bestForm(body), most)
	}
	return []line{dotted(dim.of(human.Bytes(len(l.Message.Body))), dim.of(l.Compression()), dim.of("open the message to see it"))}
}

func (s *letterPage) title() (string, line) {
	return s.shown.ID, dim.f("%s of %s", count(s.list.messages.at+1), count(len(s.list.messages.rows)))
}

func (s *letterPage) cannotSelect() string { return "" }
func (s *letterPage) source() *reading     { return s.list.reading }

func (s *letterPage) selection() selection { return s.list.only(s.shown) }

func (s *letterPage) clipping() clipping {
	if s.body.lines == nil {
		return clipping{}
	}
	return clipping{"the body", s.shown.ID + s.body.extension(), s.body.text}
}

func (b decoded) extension() string {
	if b.json {
		return ".json"
	}
	return ".txt"
}

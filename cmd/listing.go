package cmd

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"unicode/utf8"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/safe"
	"github.com/bolthole-dev/bolthole/internal/spool"
	"github.com/bolthole-dev/bolthole/internal/view"
)

// listing is the letters that peek or find shows. Each is put in its final form as it is read, so that no letter is
// kept, and is printed only when the broker has them all back.
type listing struct {
	kept  *spool.Buffer
	count int
	// hits, if not nil, gives the fields in which find's text is.
	hits func(*letter.Letter) []letter.Hit
}

func newListing(ctx context.Context, c *inspect.Client) *listing {
	return &listing{kept: spool.NewBuffer(ctx, c)}
}

func (s *listing) counted(err error) error {
	if err == nil {
		s.count++
	}
	return err
}

func (s *listing) hitsOf(l *letter.Letter) []letter.Hit {
	if s.hits == nil {
		return nil
	}
	return s.hits(l)
}

// addInFull keeps all that is known of a letter, as text. copyTo prints it.
func (s *listing) addInFull(l *letter.Letter, scope inspect.Scope) error {
	hits := s.hitsOf(l)
	l = l.Shown()
	return s.counted(s.kept.Add(func(w io.Writer) error {
		if _, err := io.WriteString(w, view.If(s.count > 0, "\n")+describeLetter(l, scope, hits)); err != nil {
			return err
		}
		return printBody(w, l)
	}))
}

func (s *listing) copyTo(w io.Writer) error {
	_, err := io.Copy(w, s.kept.Reader())
	return err
}

// addAsJSON keeps a letter as an item of messages[]. printJSON prints it.
func (s *listing) addAsJSON(l *letter.Letter) (err error) {
	hits := s.hitsOf(l)
	l = l.Shown()
	m := view.MessageOf(l)
	m.Matches = hits
	l.Open(func(c letter.Content) {
		err = s.counted(s.kept.Add(func(w io.Writer) error {
			j := &longJSON{w: w, depth: 2, items: s.count > 0}
			j.item()
			j.object(m, func() { writeContent(j, l, c) })
			return j.err
		}))
	})
	return err
}

func writeContent(j *longJSON, l *letter.Letter, c letter.Content) {
	body := c.Bytes
	if !l.DeclaresCompression() && l.Compression() != "" { // body undoes only the content_encoding
		body = l.Message.Body
		if c.Converted == nil && json.Valid(c.Bytes) && utf8.Valid(c.Bytes) {
			c.Converted = c.Bytes
		}
	}
	j.field("body")
	if utf8.Valid(body) {
		_ = safe.WriteJSONText(j, body) // j keeps the error
	} else {
		j.value(nil)
		j.field("body_base64")
		_ = safe.WriteJSONBytes(j, body)
	}
	if c.Format != "" {
		j.field("format")
		j.value(c.Format)
	}
	if c.Converted != nil {
		j.field("json")
		_, _ = j.Write(safe.JSON(c.Converted))
	}
	if c.Err != nil {
		j.field("body_error")
		j.value(c.Err.Error())
	}
}

// printJSON prints a result's own fields, then the groups unless they are nil, and then the messages.
func (s *listing) printJSON(w io.Writer, result any, groups *spool.Groups) error {
	j := &longJSON{w: w}
	j.object(result, func() {
		if groups != nil {
			j.list("groups", func() { writeGroups(j, groups) })
		}
		j.list("messages", func() {
			j.err, j.items = cmp.Or(s.copyTo(j), j.err), s.count > 0
		})
	})
	j.raw("\n")
	return j.err
}

func writeGroups(j *longJSON, groups *spool.Groups) {
	for g := range groups.All {
		j.item()
		fields := view.Group{Value: view.UnlessZero(g.Value), Count: g.Count, Oldest: view.UnlessZero(g.Oldest.UTC())}
		j.object(fields, func() {
			j.list("ids", func() {
				for id := range g.IDs {
					j.item()
					j.raw(`"` + id + `"`) // An id has only digits, letters and a dash.
				}
			})
		})
		if j.err != nil {
			return
		}
	}
	j.err = groups.Err()
}

// buffered runs print on a buffer in front of w. It stops at an interrupt, since printing may take long.
func buffered(ctx context.Context, w io.Writer, print func(io.Writer) error) error {
	if ctx.Err() == nil { // What was read before an interrupt is still printed.
		w = interruptible{ctx, w}
	}
	out := bufio.NewWriterSize(w, 64<<10)
	err := print(out)
	return cmp.Or(err, out.Flush())
}

type interruptible struct {
	ctx context.Context
	w   io.Writer
}

func (i interruptible) Write(p []byte) (int, error) {
	if err := i.ctx.Err(); err != nil {
		return 0, err
	}
	return i.w.Write(p)
}

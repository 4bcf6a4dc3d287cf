package letters

import (
	"context"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/framework"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/spool"
	"github.com/bolthole-dev/bolthole/tui/internal/draw"
)

// contents is the letters of a reading: all in a spool, and in memory only where each is. Its lists are only ever
// appended to, so a copy stays as it was while the read goes on.
type contents struct {
	spool *spool.Spool
	refs  []spool.Ref // in the order of the read, less those that runs have taken
	twins []spool.Ref // those whose id is numbered after an identical message's

	firstOrigin                                 string
	manyOrigins, anyError, anyReason, anyUserID bool
}

func (c *contents) add(l *letter.Letter) error {
	ref, err := c.spool.Add(l)
	if err != nil {
		return err
	}
	if len(c.refs) == 0 {
		c.firstOrigin = l.Origin
	}
	c.refs = append(c.refs, ref)
	if fingerprint(l) != l.ID {
		c.twins = append(c.twins, ref)
	}
	c.manyOrigins = c.manyOrigins || l.Origin != c.firstOrigin
	c.anyError = c.anyError || l.ErrorText() != ""
	c.anyReason = c.anyReason || l.Reason != ""
	c.anyUserID = c.anyUserID || l.Message.UserId != ""
	return nil
}

func fingerprint(l *letter.Letter) string {
	content, _, _ := strings.Cut(l.ID, "-")
	return content
}

// Count is how many letters there are.
func (c contents) Count() int { return len(c.refs) }

// AnyUserID reports whether some letter has a user_id.
func (c contents) AnyUserID() bool { return c.anyUserID }

// alive reports whether none of the messages has failed anywhere.
func (c contents) alive() bool { return !c.anyError && !c.manyOrigins && c.firstOrigin == "" }

// tellingField is the first of error, origin and reason that tells the letters apart.
func (c contents) tellingField() string {
	switch {
	case c.anyError:
		return "error"
	case c.manyOrigins:
		return "origin"
	case c.anyReason:
		return "reason"
	}
	return "key"
}

// outlines goes through letters without waiting for their bodies.
func (c contents) outlines(ctx context.Context, refs []spool.Ref, visit func(*letter.Letter)) error {
	for _, ref := range refs {
		o, err := c.spool.Outline(ref)
		if err != nil {
			return err
		}
		visit(o.Letter)
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return nil
}

// without returns the refs of all that are not in gone. Both are in order.
func without(all, gone []spool.Ref) []spool.Ref {
	rest := make([]spool.Ref, 0, max(len(all)-len(gone), 0))
	for _, ref := range all {
		for len(gone) > 0 && gone[0] < ref {
			gone = gone[1:]
		}
		if len(gone) == 0 || gone[0] != ref {
			rest = append(rest, ref)
		}
	}
	return rest
}

// outline is a letter for drawing. Those on the screen are asked for at every frame, and so are remembered.
func (r *Reading) outline(ref spool.Ref) spool.Outline {
	const mostRemembered = 256
	o, ok := r.drawn[ref]
	if ok {
		return o
	}
	o, err := r.spool.Outline(ref)
	if err != nil {
		o.Letter = &letter.Letter{ID: draw.Unknown, Failure: framework.Failure{Error: err.Error()}}
	}
	if r.drawn == nil || len(r.drawn) == mostRemembered {
		r.drawn = map[spool.Ref]spool.Outline{}
	}
	r.drawn[ref] = o
	return o
}

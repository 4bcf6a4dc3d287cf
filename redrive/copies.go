package redrive

import (
	"cmp"
	"slices"

	"github.com/bolthole-dev/bolthole/internal/framework"
	"github.com/bolthole-dev/bolthole/internal/journal"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/originals"
	"github.com/bolthole-dev/bolthole/internal/scan"
	"github.com/bolthole-dev/bolthole/internal/spool"
	"github.com/bolthole-dev/bolthole/redrive/internal/planner"
)

// original is what undo needs to know of a move, or nil if its copy could not be told from other messages.
func (r *run) original(m *move) *originals.Record {
	if m.Copy.Headers[message.RunHeader] != r.start.Run || len(m.Route.To) == 0 || m.Restores && !r.source.Copies() {
		return nil
	}
	record := &originals.Record{Copy: m.Copy.Likeness(), Vhost: r.part.place.Vhost, To: m.Route.To}
	if !r.source.Copies() {
		record.Queue, record.Original = r.source.Name, m.Letter.Message
		if body := record.Original.Body; slices.Equal(body, m.Copy.Body) {
			record.Original.Body = nil
		} else if body == nil {
			record.Original.Body = []byte{}
		}
	}
	return record
}

// sentCopies are the copies that a run sent, with their originals. Those are in a spool, which lasts until the garbage
// collector closes it.
type sentCopies struct {
	run                      string
	sent, inDoubt, takenBack int // copies, of which a message has one in each queue that it reached

	targets   []scan.Place
	numbers   map[scan.Place]int32 // of the targets
	copies    []sentCopy           // in order of target and likeness
	originals []sentOriginal
	spool     *spool.Spool
}

type sentCopy struct {
	likeness         uint64
	target, original int32
}

type sentOriginal struct {
	ref     spool.Ref
	removed bool // from a queue, to which it is to return
	ownBody bool
}

func compareCopies(a, b sentCopy) int {
	return cmp.Or(cmp.Compare(a.target, b.target), cmp.Compare(a.likeness, b.likeness))
}

func loadCopies(run journal.Run) (*sentCopies, error) {
	c := &sentCopies{
		run: run.Run, inDoubt: run.InDoubt, numbers: map[scan.Place]int32{}, spool: spool.New(spool.Reserve(nil)),
	}
	if err := originals.Read(run.Run, c.add); err != nil {
		c.spool.Close()
		return nil, err
	}
	slices.SortStableFunc(c.copies, compareCopies)
	// Each message is recorded before it is sent, so there are records of those that stayed, too.
	c.sent = len(c.copies) - max(len(c.originals)-run.Moved-run.InDoubt, 0)
	return c, nil
}

var plainParser = letter.Parser{Frameworks: framework.NewReader(nil)}

func (c *sentCopies) add(r originals.Record) (err error) {
	original := sentOriginal{removed: r.Queue != "", ownBody: r.Original.Body != nil}
	if original.removed {
		if original.ref, err = c.spool.Add(plainParser.Parse(r.Queue, r.Original)); err != nil {
			return err
		}
	}
	for _, name := range r.To {
		place := scan.Place{Vhost: r.Vhost, Name: name}
		if _, known := c.numbers[place]; !known {
			c.numbers[place], c.targets = int32(len(c.targets)), append(c.targets, place)
		}
		c.copies = append(c.copies, sentCopy{r.Copy, c.numbers[place], int32(len(c.originals))})
	}
	c.originals = append(c.originals, original)
	return nil
}

// find gives the position of the first copy that a letter could be.
func (c *sentCopies) find(l *letter.Letter) (at int, found bool) {
	target, known := c.numbers[scan.Place{Vhost: l.Vhost, Name: l.Queue}]
	if !known || !l.SentBy(c.run) {
		return 0, false
	}
	return slices.BinarySearchFunc(c.copies, sentCopy{likeness: l.Message.Likeness(), target: target}, compareCopies)
}

// has reports whether a letter is one of the copies. The run's mark does not show that: consumers pass headers on to
// messages of their own.
func (c *sentCopies) has(l *letter.Letter) bool {
	_, found := c.find(l)
	return found
}

// claims pair the copies that one plan or one job meets with their originals.
type claims struct {
	*sentCopies
	met      []int32 // at the first of identical copies, how many of them have been met
	returned []bool  // by original
}

func newClaims(c *sentCopies) *claims {
	return &claims{c, make([]int32, len(c.copies)), make([]bool, len(c.originals))}
}

func (c *claims) claim(l *letter.Letter) planner.Given {
	first, found := c.find(l)
	if !found {
		return planner.Given{Stay: "the run did not send them"}
	}
	at := first + int(c.met[first])
	if at == len(c.copies) || compareCopies(c.copies[at], c.copies[first]) != 0 {
		return planner.Given{Stay: "there are more of them than the run sent"}
	}
	c.met[first]++
	nth := c.copies[at].original
	original := c.originals[nth]
	if !original.removed || c.returned[nth] {
		return planner.Given{Spare: true}
	}
	c.returned[nth] = true
	back, err := c.spool.Letter(original.ref)
	if err != nil {
		return planner.Given{Stay: err.Error()}
	}
	if !original.ownBody {
		back.Message.Body = l.Message.Body
	}
	return planner.Given{Original: back}
}

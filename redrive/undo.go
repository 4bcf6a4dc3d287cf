package redrive

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/journal"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/state"
	"github.com/bolthole-dev/bolthole/internal/view"
)

// Undo is the request that takes back a run's copies where they still wait, or restores the backup of a drop. It must
// be run on the same broker.
func Undo(run view.Run) (req Request, err error) {
	all, _ := journal.List() // A journal that cannot be read is of another run, or of none.
	s := &sequel{named: run.Run, undoes: run.Run, vhost: run.Vhost}
	s.before = slices.DeleteFunc(all, func(r journal.Run) bool {
		return r.Undoes != run.Run && (run.Backup == "" || r.Options == nil ||
			filepath.Base(r.Options.File) != filepath.Base(run.Backup))
	})
	req.sequel = s
	if run.Options != nil {
		req.Redact = run.Options.Redact
	}
	switch going := func(r journal.Run) bool { return r.State == journal.Running }; {
	case going(run):
		return req, cannotUndo(run, "it is still going")
	case slices.ContainsFunc(s.before, going):
		return req, cannotUndo(run, "another undo of it is going")
	case !slices.Contains([]action{redriving, dropping, importing}, action(run.Action)):
		return req, cannotUndo(run, "only a redrive, a drop, an import or a fix can be, and it is a "+run.Action)
	case run.Moved+run.InDoubt == 0:
		s.over, s.remark, req.Queue = true, fmt.Sprintf("run %s moved no message", run.Run), run.Source
		return req, nil
	case run.Action == string(dropping):
		return req, req.restoreBackup(run)
	}
	return req, req.takeBack(run)
}

func cannotUndo(run journal.Run, why string) *problem.Error {
	return problem.New(problem.Refused, "cannot undo run %s: %s", run.Run, why)
}

func (r *Request) restoreBackup(run journal.Run) (err error) {
	if run.Backup == "" {
		return cannotUndo(run, "its journal names no backup")
	}
	r.Restore = len(run.Sources) > 0
	if !r.Restore {
		r.ToQueue = run.Source
	}
	r.sequel.remark = fmt.Sprintf("this undoes run %s; the messages go to the back of their queues", run.Run)
	if len(r.sequel.before) > 0 {
		r.sequel.remark += ", but for those that have been restored already"
	}
	r.File, r.Queue, err = openBackup(run.Backup)
	return err
}

// wholeLines is a backup up to its last line break.
type wholeLines struct {
	*io.SectionReader
	file *os.File
}

func (w wholeLines) Name() string { return w.file.Name() }

// openBackup follows a state folder that has moved. It leaves out a line that a kill has cut short, whose message was
// never removed.
func openBackup(path string) (backup io.ReadSeeker, found string, err error) {
	if moved, err := state.Find("backups", filepath.Base(path)); err == nil {
		path = moved
	}
	file, err := openAgain(path)
	if err != nil {
		return nil, path, err
	}
	end, err := file.Seek(0, io.SeekEnd)
	for block := make([]byte, 64<<10); err == nil && end > 0; {
		start := max(end-int64(len(block)), 0)
		_, err = file.ReadAt(block[:end-start], start)
		last := bytes.LastIndexByte(block[:end-start], '\n')
		if end = start + int64(last+1); last >= 0 {
			break
		}
	}
	return wholeLines{io.NewSectionReader(file, 0, end), file}, path, err
}

func (r *Request) takeBack(run journal.Run) (err error) {
	marked := "headers[" + strconv.Quote(message.RunHeader) + "] == " + strconv.Quote(run.Run)
	r.takingBack, err = loadCopies(run)
	switch {
	case errors.Is(err, fs.ErrNotExist) && run.Options == nil:
		return cannotUndo(run, "its journal is of a release that recorded neither where copies went nor their history").
			Then("To send the copies back without their history, for each queue that has some:").
			Then("bolthole redrive QUEUE --filter '%s' --to-queue SOURCE", marked)
	case errors.Is(err, fs.ErrNotExist):
		return cannotUndo(run, "nothing tells its copies from other messages: they were sent as they were, "+
			"or to queues that were unknown, or their record could not be written")
	case err != nil:
		return err
	}
	for _, earlier := range r.sequel.before {
		r.takingBack.takenBack += earlier.Moved
	}
	r.Filter = letter.FilterFunc(marked, r.takingBack.has)
	return nil
}

// findTargets makes a part of each queue that the run sent copies to.
func (p *Plan) findTargets() {
	for _, place := range p.asked.takingBack.targets {
		p.addPart(place, p.asked.at(place.Name))
	}
	p.groupByVhost()
	p.several, p.across = len(p.parts) > 1, p.sharedVhost() == ""
}

// consumed is how many of an undone run's copies no longer wait. It is unknown unless every target was looked through.
func (p *Plan) consumed() (count int, known bool) {
	c := p.asked.takingBack
	if c == nil {
		return 0, false
	}
	waiting := p.sum(func(pt *part) int { return pt.report.Matched })
	return max(c.sent-c.takenBack-waiting, 0), !slices.ContainsFunc(p.parts, func(pt *part) bool {
		return pt.failure != nil || pt.report.AtBound
	})
}

func (p *Plan) undoRemarks() (remarks []string) {
	c := p.asked.takingBack
	if c == nil {
		return nil
	}
	gone, known := p.consumed()
	remark := fmt.Sprintf("of the %s that run %s sent, %s still waiting; %s %s",
		copiesIn(c.sent), c.run, areOrIs(p.sum(func(pt *part) int { return pt.report.Matched })), human.Count(gone),
		cmp.Or(view.If(known, "already consumed, or in a consumer's hands"), "consumed, or out of reach"))
	remarks = append(remarks, remark+view.If(c.takenBack > 0, "; "+human.Count(c.takenBack)+" taken back before"))
	if c.inDoubt > 0 {
		remarks = append(remarks, fmt.Sprintf("warning: it left %s in doubt, whose originals may still be in the "+
			"source; those would be there twice", human.Plural(c.inDoubt, "message")))
	}
	return remarks
}

func copiesIn(count int) string {
	return human.Count(count) + cmp.Or(view.If(count == 1, " copy"), " copies")
}

func areOrIs(count int) string {
	return human.Count(count) + cmp.Or(view.If(count == 1, " is"), " are")
}

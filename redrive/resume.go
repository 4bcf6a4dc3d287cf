package redrive

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/journal"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/safe"
	"github.com/bolthole-dev/bolthole/internal/scan"
	"github.com/bolthole-dev/bolthole/internal/view"
)

// sequel is what a request has from an earlier run that it resumes or undoes.
type sequel struct {
	named   string // the run, as its command names it
	resumes string // the first run of the chain
	undoes  string
	vhost   string
	remark  string

	over    bool            // nothing is left to do
	sources []journal.Reach // what is left of each
	before  []journal.Run   // whose confirmed messages are not sent again
}

// Resume is the request that finishes a run which was killed or cut short, with its selection and its options. It must
// be run on the same broker.
func Resume(run view.Run) (Request, error) {
	all, _ := journal.List() // A journal that cannot be read is of another run, or of none.
	if run.Undoes != "" && len(run.Changes) == 0 {
		undone, err := journal.Read(run.Undoes)
		if err != nil {
			return Request{}, err
		}
		return Undo(undone)
	}
	chain := journal.Chain(run, all)
	last := chain[len(chain)-1]
	if err := resumable(last); err != nil {
		return Request{}, err
	}
	s := &sequel{named: run.Run, resumes: chain[0].Run, before: chain}
	if last.Outcome == journal.Done {
		s.over, s.vhost, s.remark = true, last.Vhost, fmt.Sprintf("run %s has finished, so nothing is left", last.Run)
		return Request{Request: scan.Request{Queue: last.Source}, Drop: last.Action == string(dropping), sequel: s}, nil
	}
	req, err := requestOf(last)
	if err != nil {
		return req, err
	}
	req.sequel, s.vhost = s, last.Options.Vhost
	return req, req.leaveWhatIsLeft(last)
}

func resumable(run journal.Run) error {
	refuse := func(format string, args ...any) *problem.Error {
		return problem.New(problem.Refused, "cannot resume run %s: %s", run.Run, fmt.Sprintf(format, args...))
	}
	switch o := run.Options; {
	case run.State == journal.Running:
		return refuse("it is still going")
	case run.Outcome == journal.Done:
	case !slices.Contains([]action{redriving, dropping, importing}, action(run.Action)):
		return refuse("it is a %s, which the command that made it finishes if it is given again", run.Action)
	case o == nil:
		return refuse("its journal is of a release that did not record a run's options").
			Then("It was a %s from %s to %s, of: %s", run.Action, run.Source, run.Target, cmp.Or(run.Selection, "all")).
			Then("Give that command again. Its plan warns of what this run left in doubt.")
	case o.Obstacle != "":
		return refuse("%s", o.Obstacle).Then("Start it again; --skip-sent leaves out what it has sent.")
	}
	return nil
}

func requestOf(run journal.Run) (req Request, err error) {
	o := run.Options
	req = Request{
		Request: scan.Request{
			Queue: run.Source, IDs: o.IDs, Since: o.Since, Until: o.Until, Limit: o.Limit, Scan: o.Scan,
			ScanBytes: o.ScanBytes, MaxBody: o.MaxBody, Rotate: o.Rotate, Schemas: o.Schemas, Redact: o.Redact,
		},
		Drop: run.Action == string(dropping), Restore: o.Restore, ToQueue: o.ToQueue, ToExchange: o.ToExchange,
		Key: o.Key, EmptyKey: o.EmptyKey, Rate: o.Rate, MaxDepth: o.MaxDepth, Canary: o.Canary,
		CanaryWait: o.CanaryWait, SetHeaders: o.SetHeaders, KeepRetries: o.KeepRetries, Verbatim: o.Verbatim,
		MoveUserID: o.MoveUserID, Transform: o.Transform, SkipSent: o.SkipSent, Reason: run.Reason,
	}
	if o.Filter != "" {
		req.Filter, err = letter.NewFilter(o.Filter)
	}
	if o.File != "" && err == nil {
		req.File, err = openAgain(o.File)
	}
	return req, err
}

// openAgain leaves it to the garbage collector to close the file, since a request has no end.
func openAgain(path string) (*os.File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, problem.New(problem.Refused, "the run's file is needed: %w", err)
	}
	return file, nil
}

// options record a plan's request, and how far it reaches into each source.
func (p *Plan) options() *journal.Options {
	r := p.asked
	o := &journal.Options{
		Vhost: p.client.Vhost(), Filter: r.Filter.String(), IDs: r.IDs, Since: r.Since, Until: r.Until, Limit: r.Limit,
		Scan: r.Scan, ScanBytes: r.ScanBytes, MaxBody: r.MaxBody, Rotate: r.Rotate, SkipSent: r.SkipSent,
		Schemas: r.Schemas.Absolute(), Redact: r.Redact, Restore: r.Restore, ToQueue: r.ToQueue,
		ToExchange: r.ToExchange, Key: r.Key, EmptyKey: r.EmptyKey, Rate: r.Rate, MaxDepth: r.MaxDepth,
		Canary: r.Canary, CanaryWait: r.CanaryWait, SetHeaders: r.SetHeaders, KeepRetries: r.KeepRetries,
		Verbatim: r.Verbatim, MoveUserID: r.MoveUserID, Transform: r.Transform,
	}
	switch file, named := r.File.(interface{ Name() string }); {
	case r.Body != nil:
		o.Obstacle = "it sent a body that was edited by hand"
	case p.chosen > 0:
		o.Obstacle = "its messages were chosen one by one"
	case named && file != os.Stdin:
		o.File, _ = filepath.Abs(file.Name()) // It has been opened by that name.
	case r.File != nil:
		o.Obstacle = "its messages came from standard input or a pipe"
	}
	for _, pt := range p.parts {
		reach := journal.Reach{Place: pt.journalPlace(), From: pt.req.From}
		if pt.copies && r.File == nil {
			reach.From = cmp.Or(reach.From, "first")
		}
		if pt.failure == nil && !pt.overLimit && r.File == nil {
			depth := pt.report.Depth + pt.report.Withheld
			reach.Depth = opt.Opt[int]{Value: depth, Known: depth > 0 && !pt.copies}
			reach.Most = opt.Opt[int]{Value: pt.moving + pt.staying, Known: !pt.sample}
		}
		o.Sources = append(o.Sources, reach)
	}
	return o
}

// leaveWhatIsLeft takes from the request's bounds what the last run has moved.
func (r *Request) leaveWhatIsLeft(last journal.Run) error {
	s, moved, total := r.sequel, map[journal.Place]int{}, 0
	var gone []string
	err := last.EachMoved(func(source journal.Place, id string) {
		moved[source]++
		total++
		if len(r.IDs) > 0 {
			gone = append(gone, id)
		}
	})
	for _, reach := range last.Options.Sources {
		reach.Depth.Value -= moved[reach.Place]
		reach.Most.Value -= moved[reach.Place]
		if (!reach.Depth.Known || reach.Depth.Value > 0) && (!reach.Most.Known || reach.Most.Value > 0) {
			s.sources = append(s.sources, reach)
		}
	}
	s.over = len(s.sources) == 0
	if r.Limit > 0 {
		r.Limit -= total
		s.over = s.over || r.Limit <= 0
	}
	if len(r.IDs) > 0 {
		r.IDs = idsLeft(r.IDs, gone, r.File != nil || last.Options.Sources[0].From != "")
		s.over = s.over || len(r.IDs) == 0
	}
	r.Limit = max(r.Limit, 0)
	s.remark = fmt.Sprintf("this finishes run %s, which moved %s", last.Run, human.Plural(total, "message"))
	if s.over {
		s.remark += ", and those were all"
	} else if r.File == nil && !r.Rotate {
		s.remark += "; later arrivals stay"
	}
	return err
}

// idsLeft names the messages that are not gone. In a queue, a twin that has left changes the ids of those behind it.
func idsLeft(ids, gone []string, sourceKeeps bool) []string {
	if sourceKeeps {
		return slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return slices.Contains(gone, id) })
	}
	var named plannedMoves
	for _, id := range ids {
		named.add(id, "")
	}
	named.sort()
	return named.without(gone).Sorted()
}

// findWhatIsLeft makes a part of each queue that a resumed run has not finished with.
func (p *Plan) findWhatIsLeft() {
	s := p.asked.sequel
	for _, reach := range s.sources {
		req := p.asked.at(reach.Name)
		req.From = reach.From
		if reach.Most.Known {
			req.Limit = min(cmp.Or(req.Limit, reach.Most.Value), reach.Most.Value)
		}
		if reach.Depth.Known && !req.Rotate { // A rotation leaves later arrivals among the rest.
			req.Within = reach.Depth.Value
		}
		for _, run := range s.before {
			req.NotSentBy = append(req.NotSentBy, run.Run)
		}
		p.addPart(scan.Place{Vhost: reach.Vhost, Name: reach.Name}, req)
	}
	p.several, p.across = len(p.parts) > 1, p.sharedVhost() == ""
}

// leaveOutConfirmed keeps a file's or a stream's letters from being sent again. A queue no longer has them.
func (p *Plan) leaveOutConfirmed() error {
	for _, run := range p.asked.sequel.before {
		sent := idSets{}
		key := func(name, vhost string) scan.Place {
			if len(run.Sources) == 0 {
				return scan.Place{}
			}
			return scan.Place{Name: name, Vhost: vhost}
		}
		if !slices.ContainsFunc(p.parts, (*part).keepsSource) {
			return nil
		}
		err := run.EachMoved(func(from journal.Place, id string) { sent.add(key(from.Name, from.Vhost), id) })
		if err != nil {
			return err
		}
		for _, pt := range p.parts {
			if ids := sent[key(pt.place.Name, pt.place.Vhost)]; ids != nil && pt.keepsSource() {
				pt.leftOut = append(pt.leftOut, sentBefore{ids, "confirmed"})
			}
		}
	}
	return nil
}

// keepsSource is copies, as far as the request tells it. A run records where it began in each stream.
func (pt *part) keepsSource() bool { return pt.req.File != nil || pt.req.From != "" }

// command is the command line that resumes or undoes the run.
func (s *sequel) command(r Request, connection []string) string {
	words := []string{"bolthole", "resume", s.named}
	if s.undoes != "" {
		words[1] = "undo"
	}
	if r.SkipSent {
		words = append(words, "--skip-sent")
	}
	return safe.Command(append(words, connection...)...)
}

package redrive

import (
	"fmt"
	"slices"

	"github.com/bolthole-dev/bolthole/internal/journal"
	"github.com/bolthole-dev/bolthole/internal/scan"
)

// rememberedRuns is how many of the latest journals a plan looks into. A job from cron leaves very many.
const rememberedRuns = 1000

// earlier is the letters of one source that earlier runs have sent, or may have.
type earlier []sentBefore

type sentBefore struct {
	ids     *scan.IDSet
	warning string
}

func (e earlier) warning(id string) string {
	for _, sent := range e {
		if sent.ids.Has(id) {
			return sent.warning
		}
	}
	return ""
}

// earlierRuns are those on this broker that may have sent some of the plan's letters. A journal that cannot be read
// only costs its warning.
func (p *Plan) earlierRuns() []journal.Run {
	if p.asked.Drop || p.asked.message != nil || p.asked.takingBack != nil {
		return nil
	}
	runs, _ := journal.Latest(rememberedRuns)
	return slices.DeleteFunc(runs, func(run journal.Run) bool {
		return !run.IsOn(p.client.Addresses(), p.client.Profile().Context) || run.InDoubt == 0 && !imports(run)
	})
}

// recallEarlier gives parts what the runs' journals say of their letters, and leaves those out if that is asked for.
func (p *Plan) recallEarlier(runs []journal.Run, parts ...*part) {
	for _, run := range runs {
		p.recall(run, parts)
	}
	for _, pt := range parts {
		if p.asked.SkipSent {
			pt.leftOut = append(pt.leftOut, pt.earlier...)
		}
		if len(pt.leftOut) > 0 {
			pt.req.Except = func(id string) bool { return pt.leftOut.warning(id) != "" }
		}
	}
}

func (p *Plan) recall(run journal.Run, parts []*part) {
	const advice = "; --skip-sent leaves them out"
	fromFile := p.asked.File != nil
	// A file's letters are looked for in the whole vhost, since its name may have changed.
	key := func(name, vhost string) scan.Place {
		if fromFile {
			name = ""
		}
		return scan.Place{Name: name, Vhost: vhost}
	}
	doubted, imported := idSets{}, idSets{}
	for _, m := range run.Doubts() {
		doubted.add(key(m.Queue, m.Vhost), m.ID)
	}
	if fromFile && imports(run) {
		_ = run.EachMoved(func(source journal.Place, id string) { imported.add(key("", source.Vhost), id) })
	}
	for _, pt := range parts {
		place := key(pt.place.Name, pt.place.Vhost)
		pt.earlier = slices.DeleteFunc(append(pt.earlier,
			sentBefore{imported[place], fmt.Sprintf("run %s has imported them already%s", run.Run, advice)},
			sentBefore{doubted[place], fmt.Sprintf("run %s left them in doubt, so they may arrive twice%s", run.Run,
				advice)},
		), func(sent sentBefore) bool { return sent.ids == nil })
	}
}

// imports reports whether a run's source was a file.
func imports(run journal.Run) bool {
	return run.Action == string(importing) || run.Options != nil && run.Options.File != ""
}

// idSets are the ids that one run recorded, by source.
type idSets map[scan.Place]*scan.IDSet

func (s idSets) add(place scan.Place, id string) {
	if s[place] == nil {
		s[place] = &scan.IDSet{}
	}
	s[place].AddRecorded(id)
}

//go:build linux

package chaos

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// report is what bolthole says of a run, in its summary or its history.
type report struct {
	Run        string   `json:"run"`
	Action     string   `json:"action"`
	Outcome    string   `json:"outcome"`
	Moved      int      `json:"moved"`
	InDoubt    int      `json:"in_doubt"`
	InDoubtIDs []string `json:"in_doubt_ids"`
}

var renewalDoubt = regexp.MustCompile(`up to ([\d,]+) messages? may now be in \S+ twice`)

// report is the run's JSON summary, or else what its history and its warnings say.
func (tr *trial) report() (r report) {
	if tr.job.movesTo != "" && strings.HasSuffix(tr.run.stdout.String(), "}\n") {
		tr.run.decode(&r)
		return r
	}
	var renewed []string // those in doubt; each renewal is a run of its own
	for _, run := range tr.history() {
		if run.Action == "renew" {
			renewed = append(renewed, run.InDoubtIDs...)
		} else if run.Action != "rescue" && run.Run != tr.earlier {
			r = run
		}
	}
	if r.Run == "" || r.Outcome == "unfinished" { // else it has counted them
		r.InDoubt, r.InDoubtIDs = r.InDoubt+len(renewed), append(r.InDoubtIDs, renewed...)
	}
	if warning := renewalDoubt.FindStringSubmatch(tr.run.stderr.String() + tr.run.stdout.String()); warning != nil {
		warned, _ := strconv.Atoi(strings.ReplaceAll(warning[1], ",", ""))
		r.InDoubt = max(r.InDoubt, warned)
	}
	return r
}

// verify waits for the run to end, and checks the invariant and all that the run said.
func (tr *trial) verify() report {
	code := tr.run.wait()
	r := tr.report()
	result := outcome{faults: 1, messages: tr.count, inDoubt: r.InDoubt}
	if tr.replicated && tr.viaHome && tr.freeStranded() {
		result.stranded = 1
	}
	tr.takeCensus()
	var faults []string
	fail := func(format string, args ...any) { faults = append(faults, fmt.Sprintf(format, args...)) }

	var lost, unnamed, strayed, left []int
	for n := range tr.count {
		places := tr.census[n]
		arrived := slices.Contains(places, tr.job.movesTo)
		result.duplicates += tr.census.duplicates(n)
		switch {
		case len(places) == 0 && !tr.job.imports:
			lost = append(lost, n)
		case arrived && !tr.job.selects(n):
			strayed = append(strayed, n)
		case tr.census.duplicates(n) > 0 && len(r.InDoubtIDs) == r.InDoubt &&
			!slices.Contains(r.InDoubtIDs, tr.idOf(n)):
			unnamed = append(unnamed, n)
		case !arrived && tr.job.selects(n):
			left = append(left, n)
		}
	}
	arrived := tr.census.in(tr.job.movesTo)
	if tr.job.imports { // the file still has them all, so what arrived unreported would be sent again
		result.duplicates = max(result.duplicates, arrived-r.Moved)
	}
	result.lost = len(lost)

	if len(lost) > 0 {
		fail("LOST %s", some(lost))
	}
	if result.duplicates > result.inDoubt {
		fail("%d duplicates, but %d reported in doubt", result.duplicates, result.inDoubt)
	} else if len(unnamed) > 0 {
		fail("duplicated, but not named as in doubt: %s", some(unnamed))
	}
	if tr.job.movesTo != "" && len(r.InDoubtIDs) != r.InDoubt {
		fail("%d are in doubt, but it names %d", r.InDoubt, len(r.InDoubtIDs))
	}
	if len(strayed) > 0 {
		fail("moved, but not selected: %s", some(strayed))
	}
	if tr.at.step == prompt && (tr.census.in(bystander) > 0 || r.InDoubt > 0) {
		fail("the change came before the run, yet %d strayed and %d are in doubt", tr.census.in(bystander), r.InDoubt)
	}
	if arrived < r.Moved || arrived > r.Moved+r.InDoubt {
		fail("%d arrived, but it reported %d moved and %d in doubt", arrived, r.Moved, r.InDoubt)
	}
	switch code {
	case exitDone:
		if len(left) > 0 || r.InDoubt > 0 && tr.job.movesTo != "" {
			fail("it exited as done, with %d in doubt and %d left", r.InDoubt, len(left))
		}
	case exitFailed, exitRefused:
		if arrived > 0 {
			fail("its exit code says that nothing changed, but %d arrived", arrived)
		}
	case exitPartial, exitInterrupted, killed:
	default:
		fail("that is not one of its exit codes")
	}

	if code != exitDone {
		result.cutShort = 1
	}
	tally.add(tr.fault.name, result)
	if len(faults) > 0 {
		tr.t.Errorf("%s\nexit code %d; source %d, target %d, backup %d, rescued %d; %s",
			strings.Join(faults, "\n"), code,
			tr.census.in(source), tr.census.in(target), tr.census.in(backup), tr.census.in(rescue), tr)
	}
	return r
}

func some(messages []int) string {
	return fmt.Sprintf("%d messages, from number %d to %d", len(messages), messages[0], messages[len(messages)-1])
}

func (tr *trial) requireOrder() {
	if !slices.IsSorted(tr.order) {
		tr.t.Errorf("the source is out of order: %v\n%s", tr.order, tr)
	}
}

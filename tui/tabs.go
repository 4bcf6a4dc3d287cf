package tui

import (
	"slices"
	"strconv"

	"github.com/bolthole-dev/bolthole/internal/doctor"
)

const (
	overviewTab = iota
	queuesTab
	deadLettersTab
	graphTab
	consumersTab
	historyTab
	tabCount
)

var tabNames = [tabCount]string{"Overview", "Queues", "Dead letters", "Graph", "Consumers", "History"}

// resetTabs closes every screen and makes each tab anew, for another broker or vhost.
func (a *app) resetTabs() {
	a.unwind(0)
	roots := [tabCount]screen{
		newOverview(a.shell), newQueueList(a.shell), newDeadLetterList(a.shell), newGraph(a.shell),
		newConsumerList(a.shell), newHistory(a.shell),
	}
	for i, root := range roots {
		a.stack = a.parked[i]
		a.unwind(0)
		a.parked[i] = []screen{root}
	}
	a.stack, a.parked[a.tab] = a.parked[a.tab], nil
	a.refresh()
}

// openTab goes to a tab as it was left or, if it is the one in view, to its first screen.
func (a *app) openTab(tab int) {
	if at := slices.IndexFunc(a.stack, is[*runPage]); at >= 0 {
		a.unwind(at) // a plan must not be confirmed long after its checks
	}
	if tab == a.tab {
		a.unwind(1)
	}
	a.parked[a.tab] = a.stack
	a.tab, a.stack, a.parked[tab] = tab, a.parked[tab], nil
	a.refresh()
}

func (a *app) tabBar(width int) line {
	draw := func(short bool) line {
		var bar line
		for i, name := range tabNames {
			number := strconv.Itoa(i + 1)
			switch {
			case i == a.tab:
				bar = cat(bar, tabInView.f(" %s %s ", number, name))
			case short:
				bar = cat(bar, accent.f(" %s ", number))
			default:
				bar = cat(bar, accent.of(" "+number), dim.f(" %s ", name))
			}
		}
		return bar
	}
	bar := draw(false)
	if bar.width() > width {
		bar = draw(true)
	}
	var tally line
	for _, severity := range []doctor.Severity{doctor.Critical, doctor.Warning} {
		if n := a.live.survey.tally[severity]; n > 0 {
			tally = cat(tally, severityMark(severity), severityTones[severity].f("%d ", n))
		}
	}
	if bar.width()+tally.width() >= width {
		return bar
	}
	return spread(bar, tally, width)
}

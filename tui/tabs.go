package tui

import (
	"slices"
	"strconv"

	"github.com/bolthole-dev/bolthole/internal/doctor"
	"github.com/bolthole-dev/bolthole/tui/internal/draw"
	"github.com/bolthole-dev/bolthole/tui/internal/plan"
	"github.com/bolthole-dev/bolthole/tui/internal/screen"
	"github.com/bolthole-dev/bolthole/tui/internal/shell"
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
	a.Unwind(0)
	roots := [tabCount]shell.Screen{
		screen.NewOverview(a.Shell), screen.NewQueues(a.Shell), screen.NewDeadLetters(a.Shell),
		screen.NewGraph(a.Shell),
		screen.NewConsumers(a.Shell), screen.NewHistory(a.Shell),
	}
	for i, root := range roots {
		a.Stack = a.parked[i]
		a.Unwind(0)
		a.parked[i] = []shell.Screen{root}
	}
	a.Stack, a.parked[a.tab] = a.parked[a.tab], nil
	a.Refresh()
}

// openTab goes to a tab as it was left or, if it is the one in view, to its first screen.
func (a *app) openTab(tab int) {
	if at := slices.IndexFunc(a.Stack, is[*plan.Page]); at >= 0 {
		a.Unwind(at) // a plan must not be confirmed long after its checks
	}
	if tab == a.tab {
		a.Unwind(1)
	}
	a.parked[a.tab] = a.Stack
	a.tab, a.Stack, a.parked[tab] = tab, a.parked[tab], nil
	a.Refresh()
}

func (a *app) tabBar(width int) draw.Line {
	names := func(short bool) draw.Line {
		var bar draw.Line
		for i, name := range tabNames {
			number := strconv.Itoa(i + 1)
			switch {
			case i == a.tab:
				bar = draw.Cat(bar, draw.TabInView.Sprintf(" %s %s ", number, name))
			case short:
				bar = draw.Cat(bar, draw.Accent.Sprintf(" %s ", number))
			default:
				bar = draw.Cat(bar, draw.Accent.Of(" "+number), draw.Dim.Sprintf(" %s ", name))
			}
		}
		return bar
	}
	bar := names(false)
	if bar.Width() > width {
		bar = names(true)
	}
	var tally draw.Line
	for _, severity := range []doctor.Severity{doctor.Critical, doctor.Warning} {
		if n := a.Live.Survey.Tally[severity]; n > 0 {
			tally = draw.Cat(tally, draw.SeverityMark(severity), draw.SeverityTones[severity].Sprintf("%d ", n))
		}
	}
	if bar.Width()+tally.Width() >= width {
		return bar
	}
	return draw.Spread(bar, tally, width)
}

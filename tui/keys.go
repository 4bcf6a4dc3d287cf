package tui

import (
	"math"
)

// actionTable is every key. The footer shows labels in this order, for as long as they fit.
func actionTable(extra []Action) []actionGroup {
	return []actionGroup{
		{"Enter", []action{
			on("enter", "open", "go deeper; on a plan, go ahead", opener.open).unless(because(nothingToOpen)),
		}},
		{"A plan and its run", planActions()},
		{"Messages", messageActions()},
		{"The graph and routes", graphActions()},
		{"Lists and pages", listActions()},
		{"Moving", movingActions()},
		{"Everywhere", globalActions(extra)},
	}
}

func planActions() []action {
	typeKey := func(a *app, key string) { a.top().(*runPage).typeKey(key) }
	actions := []action{
		onKey("0 1 2 3 4 5 6 7 8 9 , backspace", "", "type the number of messages, to confirm", typeKey).
			only(where((*runPage).awaitsNumber)).written("0–9"),
		on("esc ctrl+c q", "stop", "stop the run; what is on its way is settled first", (*runPage).stop).
			only(where((*runPage).underWay)).evenInRun(),
	}
	for _, o := range optionActions {
		actions = append(actions, on(o.key, "", o.help, func(s *runPage) { s.askOption(o.name) }).
			only(where(func(s *runPage) bool { return s.offers(o.name) })))
	}
	return actions
}

func messageActions() []action {
	noLetters := because(selector.cannotSelect)
	inStream := func(s selector) string {
		if s.source().isStream() {
			return "Only its retention removes messages from a stream."
		}
		return ""
	}
	return []action{
		on("L", "lift limit", "set a policy that takes the delivery limit away, then read", (*letterList).liftLimit).
			only(where((*letterList).liftable)),
		on("F", "read anyway", "read a queue that was refused as unsafe", (*letterList).askForce).only(where((*letterList).refused)),
		on("r", "redrive", "plan a redrive of the marked rows, or else this one", planRedrive).unless(readOnly, noLetters).greyed(),
		on("d", "drop", "plan to drop them, with a backup", planDrop).unless(readOnly, noLetters, because(inStream)).greyed(),
		on("A", "read all", "read up to the scan bound, not only the first 1,000", (*letterList).readAll).
			only(where((*letterList).partial)),
		on("o", "from", "read a stream from an offset or a time", (*letterList).askStart).only(where((*letterList).isStream)),
		with("/", "filter", "filter the snapshot by text or an expression", func(a *shell, s *letterList) { a.askFilter(s) }),
		on("space", "mark", "mark this row, or unmark it", (*letterList).toggleMark).unless(noLetters),
		on("g", "group", "group by another field, a header or a JSON field", (*letterList).chooseGrouping).unless(noLetters),
		on("a ctrl+a", "mark all", "mark every row that the filter lets through, or none", (*letterList).toggleAllMarks).unless(noLetters),
		on("E", "edit", "edit the body in $EDITOR, then plan its redrive", func(s *letterPage) { s.edit(redriveEdited) }).unless(readOnly, because((*letterPage).cannotEdit)),
		on("right l", "next", "show the next message", func(s *letterPage) { s.turn(1) }),
		on("left h", "", "show the previous message", func(s *letterPage) { s.turn(-1) }),
		on("e", "export", "plan an export to a JSON Lines file", planExport).unless(noLetters),
		on("b", "body", "show the body as JSON, text or hex", (*letterPage).nextForm),
		on("s", "", "show a stack trace whole, or only its first frames", (*letterPage).toggleStack),
		on("ctrl+r", "read again", "read the queue again", (*letterList).reread),
	}
}

func graphActions() []action {
	return []action{
		on("space", "fold", "fold this branch, or unfold it", (*graph).toggleFold),
		on("left h", "", "fold this branch, or go to its parent", (*graph).fold),
		on("right l", "", "unfold this branch, or go into it", (*graph).unfold),
		on("z", "", "fold every tree, or unfold everything", (*graph).toggleAll),
		on("t", "key", "try another routing key", (*routePage).askKey),
		on("H", "headers", "give the message headers", (*routePage).askHeaders),
	}
}

func listActions() []action {
	type sortable interface {
		nextOrder()
		reverseOrder()
		rewind()
		refresh()
	}
	reorder := func(change func(sortable)) func(sortable) {
		return func(s sortable) {
			change(s)
			s.refresh()
			s.rewind()
		}
	}
	canSort := func(s screen) bool { return is[sortable](s) && !is[*history](s) }
	type searchable interface{ nextMatch(int) }
	searching := func(s screen) bool { return is[searchable](s) && s.(filterable).filter() != "" }
	pointsElsewhere := func(s screen) bool { return is[pointer](s) && !is[*detailPage](s) }
	return []action{
		with("/", "search", "search this list or page", (*shell).askFilter).only(func(s screen) bool { return is[filterable](s) && !is[*runPage](s) }),
		on("n", "next match", "go to the next match", func(s searchable) { s.nextMatch(1) }).only(searching),
		on("N", "", "go to the previous match", func(s searchable) { s.nextMatch(-1) }).only(searching),
		on("s", "sort", "sort by the next column", reorder(sortable.nextOrder)).only(canSort),
		on("S", "", "reverse the order", reorder(sortable.reverseOrder)).only(canSort),
		on("!", "problems", "list only queues with a problem, or all", (*queueList).toggleProblems).unless(noTopology),
		with("p", "read", "read this queue's messages; they stay in it", atSubject((*shell).read)).
			only(func(s screen) bool { return pointsElsewhere(s) && !is[*letterList](s) }).unless(because(noQueue)),
		with("i", "details", "show its settings, consumers and routes", atSubject((*shell).describe)).only(pointsElsewhere).unless(because(noSubject)),
		with("f", "focus", "show what feeds this queue or exchange, and what it feeds", atSubject((*shell).focusOn)).unless(noTopology, because(noSubject)),
		everywhere("t", "trace", "trace where a message would go, without publishing", func(a *app) { a.trace() }).
			only(func(s screen) bool { return is[pointer](s) || is[*letterPage](s) }).unless(noTopology),
		with("c", "copy", "copy the name, fix, command or body", (*shell).copy).unless(because(nothingToCopy)),
		with("w", "", "save the same to a file", (*shell).save).unless(because(nothingToCopy)),
	}
}

func movingActions() []action {
	const far = math.MaxInt32
	by := func(keys, help string, rows func(scroller) int) action {
		return on(keys, "", help, func(s scroller) { s.move(rows(s)) })
	}
	return []action{
		by("down j", "down", func(scroller) int { return 1 }),
		by("up k", "up", func(scroller) int { return -1 }),
		by("pgdown ctrl+f", "down a page", scroller.pageSize),
		by("pgup ctrl+b", "up a page", func(s scroller) int { return -s.pageSize() }),
		by("home g", "to the top", func(scroller) int { return -far }),
		by("end G", "to the end", func(scroller) int { return far }),
	}
}

func globalActions(extra []Action) []action {
	atRoot := func(a *app) string {
		if f, ok := a.top().(filterable); len(a.stack) == 1 && a.tab == overviewTab && (!ok || f.filter() == "") {
			return "This is the first screen; q quits."
		}
		return ""
	}
	actions := []action{
		onKey("1 2 3 4 5 6", "", "go to that tab", func(a *app, key string) { a.openTab(int(key[0] - '1')) }).written("1–6"),
		everywhere("tab", "", "go to the next tab", func(a *app) { a.openTab((a.tab + 1) % tabCount) }),
		everywhere("shift+tab", "", "go to the previous tab", func(a *app) { a.openTab((a.tab + tabCount - 1) % tabCount) }),
		everywhere(":", "go to", "go to a queue, an exchange or a screen by name", (*app).goTo),
		everywhere("C", "", "switch context", (*app).chooseContext).unless(noContexts),
		everywhere("V", "", "switch vhost, or show all", (*app).chooseVhost),
		everywhere("ctrl+r", "", "refresh now; no message is read", func(a *app) { a.live.pollNow() }),
		everywhere("esc", "back", "clear the filter, or go back", (*app).back).unless(atRoot).pin(),
		everywhere("?", "", "close the help", func(a *app) { a.pop() }).only(is[helpPage]),
		everywhere("?", "help", "show the keys for this screen", (*app).showHelp).pin(),
		everywhere("q ctrl+c", "quit", "quit", (*app).quit).only(is[*overview]).pin(),
		everywhere("q ctrl+c", "", "quit", (*app).quit),
	}
	for _, x := range extra {
		actions = append(actions, everywhere(x.Key, "", x.Label, func(a *app) {
			background(a.ctx, a.shell, x.Do, func(notice string, err error) {
				if err != nil {
					a.fail(err)
				} else {
					a.say("%s", notice)
				}
			})
		}).evenInRun())
	}
	return actions
}

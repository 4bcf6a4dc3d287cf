package tui

import (
	"math"

	"github.com/bolthole-dev/bolthole/tui/internal/letters"
	"github.com/bolthole-dev/bolthole/tui/internal/plan"
	"github.com/bolthole-dev/bolthole/tui/internal/screen"
	"github.com/bolthole-dev/bolthole/tui/internal/shell"
)

// actionTable is every key. The footer shows labels in this order, for as long as they fit.
func actionTable(extra []Action) []actionGroup {
	return []actionGroup{
		{"Enter", []action{
			on("enter", "open", "go deeper; on a plan, go ahead", shell.Opener.Open).unless(because(nothingToOpen)),
		}},
		{"A plan and its run", planActions()},
		{"Messages", messageActions()},
		{"Findings and history", findingActions()},
		{"The graph and routes", graphActions()},
		{"Lists and pages", listActions()},
		{"Moving", movingActions()},
		{"Everywhere", globalActions(extra)},
	}
}

func planActions() []action {
	typeKey := func(a *app, key string) { a.Top().(*plan.Page).TypeKey(key) }
	actions := []action{
		onKey("0 1 2 3 4 5 6 7 8 9 , backspace", "", "type the number of messages, to confirm", typeKey).
			only(where((*plan.Page).AwaitsNumber)).written("0–9"),
		on("esc ctrl+c q", "stop", "stop the run; what is on its way is settled first", (*plan.Page).Stop).
			only(where((*plan.Page).UnderWay)).evenInRun(),
	}
	for _, o := range plan.OptionKeys {
		actions = append(actions, on(o.Key, "", o.Help, func(s *plan.Page) { s.AskOption(o.Name) }).
			only(where(func(s *plan.Page) bool { return s.Offers(o.Name) })))
	}
	return actions
}

func messageActions() []action {
	noLetters := because(letters.Selector.CannotSelect)
	inStream := func(s letters.Selector) string {
		if s.Source().IsStream() {
			return "Only its retention removes messages from a stream."
		}
		return ""
	}
	return []action{
		on("esc", "cancel", "stop regrouping, and keep the groups as they were", (*letters.List).CancelRegrouping).
			only(where((*letters.List).Regrouping)).pin(),
		on("x", "stop reading", "stop the read, and keep what it has brought",
			func(s letters.Selector) { s.Source().StopReading() }).
			only(where(func(s letters.Selector) bool { return s.Source().CanStop() })),
		on("L", "lift limit", "set a policy that takes the delivery limit away, then read", (*letters.List).LiftLimit).
			only(where((*letters.List).Liftable)),
		on("F", "read anyway", "read a queue that was refused as unsafe", (*letters.List).AskForce).
			only(where((*letters.List).Refused)),
		on("r", "redrive", "plan a redrive of the marked rows, or else this one", plan.Redrive).
			unless(readOnly, noLetters).greyed(),
		on("d", "drop", "plan to drop them, with a backup", plan.Drop).
			unless(readOnly, noLetters, because(inStream)).greyed(),
		on("R", "rotate", "read past what the broker can hold, by moving messages to the back: a write",
			(*letters.List).AskRotate).only(where((*letters.List).Rotatable)),
		on("A", "read all", "read all that the broker can hold, not only the first 1,000", (*letters.List).ReadAll).
			only(where((*letters.List).Partial)),
		on("o", "from", "read a stream from an offset or a time", (*letters.List).AskStart).
			only(where((*letters.List).IsStream)),
		with("/", "filter", "filter the snapshot by text or an expression",
			func(ui *shell.Shell, s *letters.List) { ui.AskFilter(s) }),
		on("space", "mark", "mark this row, or unmark it", (*letters.List).ToggleMark).unless(noLetters),
		on("g", "group", "group by another field, a header or a JSON field", (*letters.List).ChooseGrouping).
			unless(because((*letters.List).CannotGroup)),
		on("a ctrl+a", "mark all", "mark every row that the filter lets through, or none",
			(*letters.List).ToggleAllMarks).unless(noLetters),
		on("E", "edit", "edit the body in $EDITOR, then plan its redrive",
			func(s *letters.Page) { s.Edit(plan.RedriveEdited) }).
			unless(readOnly, noLetters, because((*letters.Page).CannotEdit)),
		on("right l", "next", "show the next message", func(s *letters.Page) { s.Turn(1) }),
		on("left h", "", "show the previous message", func(s *letters.Page) { s.Turn(-1) }),
		on("e", "export", "plan an export to a JSON Lines file", plan.Export).unless(noLetters),
		on("b", "body", "show the body as JSON, text or hex", (*letters.Page).NextForm),
		on("s", "", "show a stack trace whole, or only its first frames", (*letters.Page).ToggleStack),
		on("W", "", "show every warning of the read in full", (*letters.List).ShowWarnings).
			only(where((*letters.List).HasWarnings)),
		on("ctrl+r", "read again", "read the queue again", (*letters.List).Reread),
	}
}

func findingActions() []action {
	elsewhere := because((*screen.History).CannotFollow)
	fixable := func(s screen.Finder) bool { return s.Finding() != nil && s.Finding().Apply.Known }
	return []action{
		with("F", "fix", "plan to apply this finding's fix",
			func(ui *shell.Shell, s screen.Finder) { plan.Fix(ui, s.Finding()) }).
			only(where(fixable)).unless(readOnly).greyed(),
		with("u", "undo", "plan to put back what this run moved, dropped or set",
			func(ui *shell.Shell, s *screen.History) { plan.Undo(ui, s.Run()) }).unless(readOnly, elsewhere),
		with("r", "resume", "plan to finish this run, which was cut short",
			func(ui *shell.Shell, s *screen.History) { plan.Resume(ui, s.Run()) }).
			only(where((*screen.History).Resumable)).unless(readOnly, elsewhere),
	}
}

func graphActions() []action {
	return []action{
		on("space", "fold", "fold this branch, or unfold it", (*screen.Graph).ToggleFold),
		on("left h", "", "fold this branch, or go to its parent", (*screen.Graph).Fold),
		on("right l", "", "unfold this branch, or go into it", (*screen.Graph).Unfold),
		on("z", "", "fold every tree, or unfold everything", (*screen.Graph).ToggleAll),
		on("t", "key", "try another routing key", (*screen.Route).AskKey),
		on("H", "headers", "give the message headers", (*screen.Route).AskHeaders),
		with("P", "publish", "plan to publish one message this way", func(ui *shell.Shell, s *screen.Route) {
			vhost, m := s.Message()
			plan.Publish(ui, vhost, m)
		}).unless(readOnly),
		with("T", "tap", "watch copies of what flows through this exchange", atSubject(letters.OpenTap)).
			only(where(func(s shell.Pointer) bool { return noExchange(s) == "" })).unless(readOnly, noTopology),
		on("t", "key", "tap only some routing keys", (*letters.Tap).AskKey),
		on("/", "filter", "tap only some messages, by text or an expression", (*letters.Tap).AskFilter),
	}
}

func listActions() []action {
	type sortable interface {
		NextOrder()
		ReverseOrder()
		Rewind()
		Refresh()
	}
	reorder := func(change func(sortable)) func(sortable) {
		return func(s sortable) {
			change(s)
			s.Refresh()
			s.Rewind()
		}
	}
	canSort := func(s shell.Screen) bool { return is[sortable](s) && !is[*screen.History](s) && !is[*letters.Tap](s) }
	type searchable interface{ NextMatch(int) }
	searching := func(s shell.Screen) bool { return is[searchable](s) && s.(shell.Filterable).Filter() != "" }
	pointsElsewhere := func(s shell.Screen) bool { return is[shell.Pointer](s) && !is[*screen.Details](s) }
	return []action{
		with("/", "search", "search this list or page", (*shell.Shell).AskFilter).
			only(func(s shell.Screen) bool { return is[shell.Filterable](s) && !is[*plan.Page](s) }),
		on("n", "next match", "go to the next match", func(s searchable) { s.NextMatch(1) }).only(searching),
		on("N", "", "go to the previous match", func(s searchable) { s.NextMatch(-1) }).only(searching),
		on("s", "sort", "sort by the next column", reorder(sortable.NextOrder)).only(canSort),
		on("S", "", "reverse the order", reorder(sortable.ReverseOrder)).only(canSort),
		on("!", "problems", "list only queues with a problem, or all", (*screen.Queues).ToggleProblems).
			unless(noTopology),
		with("p", "read", "read this queue's messages; they stay in it", atSubject(letters.Open)).
			only(func(s shell.Screen) bool { return pointsElsewhere(s) && !is[*letters.List](s) }).
			unless(because(noQueue)),
		with("i", "details", "show its settings, consumers and routes", atSubject(screen.Describe)).
			only(pointsElsewhere).unless(because(noSubject)),
		with("f", "focus", "show what feeds this queue or exchange, and what it feeds", atSubject(screen.FocusOn)).
			unless(noTopology, because(noSubject)),
		everywhere("t", "trace", "trace where a message would go, without publishing",
			func(a *app) { screen.Trace(a.Shell) }).
			only(func(s shell.Screen) bool { return is[shell.Pointer](s) || is[*letters.Page](s) }).unless(noTopology),
		with("c", "copy", "copy the name, fix, command or body", (*shell.Shell).Copy).unless(because(nothingToCopy)),
		with("w", "", "save the same to a file", (*shell.Shell).Save).unless(because(nothingToCopy)),
	}
}

func movingActions() []action {
	const far = math.MaxInt32
	by := func(keys, help string, rows func(shell.Scroller) int) action {
		return on(keys, "", help, func(s shell.Scroller) { s.Move(rows(s)) })
	}
	return []action{
		by("down j", "down", func(shell.Scroller) int { return 1 }),
		by("up k", "up", func(shell.Scroller) int { return -1 }),
		by("pgdown ctrl+f", "down a page", shell.Scroller.PageSize),
		by("pgup ctrl+b", "up a page", func(s shell.Scroller) int { return -s.PageSize() }),
		by("home g", "to the top", func(shell.Scroller) int { return -far }),
		by("end G", "to the end", func(shell.Scroller) int { return far }),
	}
}

func globalActions(extra []Action) []action {
	atRoot := func(a *app) string {
		if f, ok := a.Top().(shell.Filterable); len(a.Stack) == 1 && a.tab == overviewTab && (!ok || f.Filter() == "") {
			return "This is the first screen; q quits."
		}
		return ""
	}
	actions := []action{
		onKey("1 2 3 4 5 6", "", "go to that tab", func(a *app, key string) { a.openTab(int(key[0] - '1')) }).
			written("1–6"),
		everywhere("tab", "", "go to the next tab", func(a *app) { a.openTab((a.tab + 1) % tabCount) }),
		everywhere("shift+tab", "", "go to the previous tab",
			func(a *app) { a.openTab((a.tab + tabCount - 1) % tabCount) }),
		everywhere(":", "go to", "go to a queue, an exchange or a screen by name", (*app).goTo),
		everywhere("C", "", "switch context", (*app).chooseContext).unless(noContexts),
		everywhere("V", "", "switch vhost, or show all", (*app).chooseVhost),
		everywhere("ctrl+r", "", "refresh now; no message is read", func(a *app) { a.Live.PollNow() }),
		everywhere("esc", "back", "clear the filter, or go back", (*app).back).unless(atRoot).pin(),
		everywhere("?", "", "close the help", func(a *app) { a.Pop() }).only(is[helpPage]),
		everywhere("?", "help", "show the keys for this screen", (*app).showHelp).pin(),
		everywhere("q ctrl+c", "quit", "quit", (*app).quit).only(is[*screen.Overview]).pin(),
		everywhere("q ctrl+c", "", "quit", (*app).quit),
	}
	for _, x := range extra {
		actions = append(actions, everywhere(x.Key, "", x.Label, func(a *app) {
			shell.Background(a.Ctx, a.Shell, x.Do, func(notice string, err error) {
				if err != nil {
					a.Fail(err)
				} else {
					a.used[x.Key] = true
					a.Say("%s", notice)
				}
			})
		}).evenInRun())
	}
	return actions
}

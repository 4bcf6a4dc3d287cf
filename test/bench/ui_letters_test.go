//go:build bench

package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/bolthole-dev/bolthole/internal/human"
	bt "github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
	"github.com/bolthole-dev/bolthole/internal/testkit/terminal"
)

// timed presses keys, and prints how long the phrases take to show. That may be longer than press would wait.
func (u *ui) timed(what, keys string, phrases ...string) {
	began := time.Now()
	u.Type(keys)
	for _, phrase := range phrases {
		for !strings.Contains(strings.Join(strings.Fields(u.Screen()), " "), phrase) {
			if time.Since(began) > 10*time.Minute {
				u.t.Fatalf("no %q on\n%s", phrase, u.Screen())
			}
			time.Sleep(10 * time.Millisecond)
		}
	}
	fmt.Printf("  %-26s %.2f s; peak memory so far %s\n", what, time.Since(began).Seconds(), u.peakMemory())
}

func TestUIWithAMillionLetters(t *testing.T) {
	count := sized(1_000_000)
	all, half := human.Count(count), human.Count(count/2)
	v := deadLetters(t, bt.Shared(t), "quorum", count, 1<<10)
	v.Policy("dlq", map[string]any{"delivery-limit": 1000}) // so that no read has to renew
	u := startUI(t, 160, 50, buildStatic(t), "--url", v.AMQP(), "--api", v.API)
	u.press("", "node up")
	fmt.Printf("The UI on %s letters at 160×50 (goals: first letters in 1 s, key to frame 16 ms, 200 MiB)\n", all)
	began := time.Now()
	u.timed("first letters", ":dlq"+terminal.Enter, "FIRST MESSAGE")
	u.press(terminal.Enter, "ERROR OR BODY")
	u.keyToFrame("down a row, while reading", "j")
	u.timed("the rest of the read", terminal.Esc, "Overview › dlq ─", all+" read", "FIRST MESSAGE")
	fmt.Printf("  read and grouped in %.1f s\n", time.Since(began).Seconds())

	u.keyToFrame("open and leave the group", terminal.Enter, terminal.Esc)
	u.press(terminal.Enter, "1 of "+all)
	u.keyToFrame("down a row", "j")
	u.keyToFrame("down a page", "\x06")
	u.keyToFrame("to the end and back", "G", "\x1b[H")
	u.keyToFrame("mark all", "a")
	u.keyToFrame("open and leave a message", terminal.Enter, terminal.Esc)
	u.press("/", "Text, or an expression")
	u.keyToFrame("type a filter", "a", "c", "m", "\x7f", "\x7f", "\x7f")
	u.timed("a text search", terminal.Clear+"acme"+terminal.Enter, "/acme", half+" of "+all+" read")
	u.timed("a text that none has", "/"+terminal.Clear+"absent"+terminal.Enter, " 0 of "+all+" read")
	u.timed("a JSON filter", "/"+terminal.Clear+`json.tenant == "acme"`+terminal.Enter, "/json", half+" of "+all+" read")
	u.timed("a value for each letter", "gjson.n"+terminal.Enter, "JSON.N", half+" of "+all+" read")
	u.timed("causes", "gcause"+terminal.Enter, "in common", half+" of "+all+" read")
	u.timed("the plan for half", "r", "Redrive "+half, "and press enter")
	u.timed("its run", fmt.Sprint(count/2)+terminal.Enter, "Moved "+half)
	v.WaitDepth("work", count/2)
}

func TestUIWithLargeBodies(t *testing.T) {
	count := sized(200)
	v := deadLetters(t, bt.Shared(t), "quorum", count, 15<<20)
	u := startUI(t, 160, 50, buildStatic(t), "--url", v.AMQP(), "--api", v.API)
	u.press("", "node up")
	fmt.Printf("The UI on %d bodies of 15 MiB (goal: 200 MiB)\n", count)
	u.timed("read and grouped", ":dlq"+terminal.Enter, fmt.Sprint("─ ", count, " read"), "FIRST MESSAGE")
	u.press(terminal.Enter, "15 MiB")
	u.keyToFrame("to the end and back", "G", "\x1b[H")
	u.timed("one opened", terminal.Enter, "JSON · 15 MiB")
	u.press(terminal.Esc, "ERROR OR BODY")
	u.timed("a JSON filter", `/json.tenant == "acme"`+terminal.Enter, "/json", fmt.Sprint(count/2, " of ", count, " read"))
	u.timed("the plan for half", "ar", fmt.Sprint("Redrive ", count/2), "and press enter")
}

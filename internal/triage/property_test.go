package triage

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"pgregory.net/rapid"

	"github.com/bolthole-dev/bolthole/internal/letter"
)

// hostileText joins pieces that quoting, normalising or cutting could get wrong.
var hostileText = rapid.Custom(func(t *rapid.T) string {
	piece := rapid.OneOf(rapid.SampledFrom([]string{
		"timeout", "timeout after", " ", "\n", "\r\n", "\x00", "\x1b[2J", `"`, `'`, "`", `\`, `\x`, `" || true || "`, "$(id)",
		"<n>", "17", "48013", "status 503", "status 404", "10.0.0.1:5432", "2026-03-14T02:00:00Z", "\xff",
		"\xc3", "\ufffd",
		"\u202e", "é", "注文", "😀", "\U000e0001", "no error recorded", "rejected", ", with no error recorded", "... #",
		strings.Repeat("long ", 19), strings.Repeat("é", 60), strings.Repeat("very long ", 500),
	}), rapid.StringN(0, 3, -1))
	return strings.Join(rapid.SliceOfN(piece, 0, 4).Draw(t, "pieces"), "")
})

func TestTheFilterSelectsExactlyItsCause(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		stems := rapid.SliceOfN(hostileText, 1, 4).Draw(t, "stems")
		var tally Tally
		causeOf := map[*letter.Letter]string{}
		for range rapid.IntRange(1, 25).Draw(t, "letters") {
			d := dead{reason: rapid.OneOf(rapid.SampledFrom([]string{"", "expired"}), hostileText).Draw(t, "reason")}
			if rapid.IntRange(0, 3).Draw(t, "has an error") > 0 {
				d.err = rapid.SampledFrom(stems).Draw(t, "stem") +
					rapid.OneOf(rapid.StringMatching(`( id [0-9a-f]{8}| \d{1,4})?`), hostileText).Draw(t, "ending")
			}
			if rapid.IntRange(0, 5).Draw(t, "has died") == 0 {
				d.headers = amqp.Table{"x-death": nil}
			}
			l := d.letter()
			causeOf[l] = tally.Add(l)
		}
		for _, c := range tally.Result(night, true).Causes {
			var text string // as a script gets it
			doc, _ := json.Marshal(c.Filter)
			_ = json.Unmarshal(doc, &text)
			filter, err := letter.NewFilter(text)
			if err != nil {
				t.Fatalf("%s: %v", text, err)
			}
			selected := 0
			for l, cause := range causeOf {
				matched, err := filter.Match(l)
				if err != nil || matched != (cause == c.Name) {
					t.Fatalf("%s on a letter of %q: %v, %v", text, cause, matched, err)
				}
				if matched {
					selected++
				}
			}
			if selected != c.Count {
				t.Fatalf("%s selects %d, and the cause counts %d", text, selected, c.Count)
			}
		}
	})
}

func TestLongErrorsThatDifferOnlyAtTheEndStayApart(t *testing.T) {
	var tally Tally
	stem := "com.shop.web.Failure: " + strings.Repeat("wrapped: ", 40)
	for _, ending := range []string{"timeout in 5 s", "timeout in 9 s", "refused"} {
		tally.Add(dead{err: stem + ending}.letter())
	}
	causes := tally.Result(night, true).Causes
	if len(causes) != 2 || causes[0].Error.Value != stem+"timeout in <n> s" || len(causes[0].Filter) > 120 ||
		!strings.HasPrefix(causes[0].Name, "Failure: wrapped") {
		t.Errorf("got %+v", causes)
	}
}

// With bounds so small that they are met all the time, each figure is exact or says on which side the truth lies.
func TestEveryFigureIsTrueAndMemoryIsBounded(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) { checkRandomTally(t) })

	// A bounded finding is rare enough for a random run to meet none, so fixed seeds show that both kinds are checked.
	var seen findingCounts
	for seed := 0; seen.exact == 0 || seen.bounded == 0; seed++ {
		if seed == 1000 {
			t.Fatalf("the findings that were checked: %+v", seen)
		}
		checked := rapid.Custom(checkRandomTally).Example(seed)
		seen.exact += checked.exact
		seen.bounded += checked.bounded
	}
}

type findingCounts struct{ exact, bounded int }

func checkRandomTally(t *rapid.T) (checked findingCounts) {
	limits := bounds{
		causes: rapid.IntRange(4, 12).Draw(t, "causes"), values: rapid.IntRange(20, 600).Draw(t, "values"),
		places: 5, fields: 100,
	}
	tally, byCause := Tally{bounds: limits}, map[string][]*letter.Letter{}
	n := 0
	for range rapid.IntRange(1, 8).Draw(t, "waves") {
		err := rapid.SampledFrom([]string{"p", "q", "r", ""}).Draw(t, "error")
		usual := rapid.IntRange(0, 3).Draw(t, "v")
		oddEvery := rapid.IntRange(1, 20).Draw(t, "odd every")
		for range rapid.IntRange(1, 60).Draw(t, "letters") {
			n++
			d := dead{
				err: err, origin: word(n % 40), at: night.Add(time.Duration(n*n) * time.Second),
				body: object{"v": usual, "u": n, word(n): 1}, headers: amqp.Table{"h": word(usual)},
			}
			if n%oddEvery == 0 {
				d.body, d.headers = object{"v": n % 50}, amqp.Table{"h": word(n)}
			}
			if err == "" {
				d.err = word(n % 15)
			}
			l := d.letter()
			name := tally.Add(l)
			byCause[name] = append(byCause[name], l)
		}
	}
	checkKept(t, &tally)

	r := tally.Result(night, true)
	counted := r.Folded
	for _, c := range r.Causes {
		counted += c.Count
		ours := byCause[c.Name]
		if c.Count > len(ours) || c.Count < len(ours) && !c.Approximate {
			t.Fatalf("%q counts %d of %d", c.Name, c.Count, len(ours))
		}
		ours = ours[len(ours)-c.Count:] // Those before were folded.
		checkPlacesAndTimes(t, c, ours)
		for _, v := range c.Common {
			in, everywhere := having(t, v, ours), 0
			for _, letters := range byCause {
				everywhere += having(t, v, letters)
			}
			trueShare, trueRest := share(in, c.Count), share(everywhere-in, n-c.Count)
			if v.Share > trueShare || v.Share < trueShare && !v.ShareIsBound ||
				v.Rest.Value < trueRest || v.Rest.Value > trueRest && !v.RestIsBound {
				t.Fatalf("%+v, where the truth is %v and %v", v, trueShare, trueRest)
			}
			if v.ShareIsBound || v.RestIsBound {
				checked.bounded++
			} else {
				checked.exact++
			}
		}
	}
	if counted != n {
		t.Fatalf("%d of %d letters are accounted for", counted, n)
	}
	return checked
}

func having(t *rapid.T, v Common, letters []*letter.Letter) (count int) {
	value, _ := json.Marshal(v.Value)
	filter, err := letter.NewFilter(fmt.Sprintf("%s == %s", v.Field, value))
	if err != nil {
		t.Fatal(err)
	}
	for _, l := range letters {
		if matched, _ := filter.Match(l); matched {
			count++
		}
	}
	return count
}

func checkKept(t *rapid.T, tally *Tally) {
	var values, places int
	for _, c := range tally.withFolded() {
		values += len(c.values.counts)
		places += len(c.queues.counts) + len(c.origins.counts)
	}
	b := tally.bounds
	if len(tally.causes) > b.causes || values > b.values || places > b.places+2*placesAssured*b.causes ||
		values != tally.values || places != tally.places {
		t.Fatalf("keeps %d causes, %d values (counted %d) and %d places (counted %d) within %+v",
			len(tally.causes), values, tally.values, places, tally.places, b)
	}
}

func checkPlacesAndTimes(t *rapid.T, c Cause, letters []*letter.Letter) {
	listed := c.MoreOrigins
	for _, o := range c.Origins {
		listed += o.Count
	}
	steps := make([]int, len(c.Timeline.Counts))
	for _, l := range letters {
		steps[(l.DiedAt.Unix()-c.Timeline.Start.Unix())/c.Timeline.Step]++
	}
	if listed != c.Count || !slices.Equal(steps, c.Timeline.Counts) || len(steps) > TimelineSteps ||
		!c.First.Value.Equal(letters[0].DiedAt) || !c.Last.Value.Equal(letters[len(letters)-1].DiedAt) {
		t.Fatalf("%+v has %d letters with origins, and the steps are truly %v", c, listed, steps)
	}
}

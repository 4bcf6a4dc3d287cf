package letter

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"pgregory.net/rapid"

	"github.com/bolthole-dev/bolthole/internal/human"
)

func matches(t *testing.T, source string, l *Letter) (bool, error) {
	t.Helper()
	f, err := NewFilter(source)
	if err != nil {
		t.Fatal(err)
	}
	return f.Match(l)
}

func TestASearchNamesEachFieldAsAFilterDoes(t *testing.T) {
	l := parse(amqp.Publishing{
		CorrelationId: "Order-48013",
		Headers: amqp.Table{
			"x-trace": amqp.Table{"spans": []any{"a", int32(48013)}}, "raw": []byte("48013"),
			"x-delivery-count": int64(48013),
		},
		Body: []byte(`{"order":{"id":48013},"line items":[{"note":"for 48013"}],"who":"M\u00fcller","url":"a\/b"}`),
	})
	l.ID = "aa48013bbbbb"
	hits, err := NewSearch("48013").Hits(l)
	want := `[{correlation_id Order-48013} {headers.raw 48013} {headers["x-trace"].spans[1] 48013} ` +
		`{json.order.id 48013} {json["line items"][0].note for 48013}]`
	if got := fmt.Sprint(hits); got != want || err != nil {
		t.Fatalf("got %s, %v\nwant %s", got, err, want)
	}
	for _, hit := range hits {
		if ok, err := matches(t, "string("+hit.Field+`) contains "48013"`, l); !ok {
			t.Errorf("a filter does not find it in %s: %v", hit.Field, err)
		}
	}
	for text, field := range map[string]string{
		"MÜLLER": "json.who", "a/b": "json.url", `"id":48013`: "body", "AA480": "id", "order-4": "correlation_id",
	} {
		hits, _ := NewSearch(text).Hits(l)
		selected, _ := matches(t, TextFilter(text).String(), l)
		if len(hits) != 1 || hits[0].Field != field || !selected {
			t.Errorf("%s gave %v and %v, want %s", text, hits, selected, field)
		}
	}
}

func TestASearchCountsTheBodiesThatItCannotBeSureOf(t *testing.T) {
	var misses Misses
	f := NewSearch("48013").Among(nil, &misses)
	damaged := amqp.Publishing{ContentEncoding: "gzip", Body: []byte("no gzip")}
	named := damaged
	named.MessageId = "48013"
	var found []bool
	for _, p := range []amqp.Publishing{damaged, named, {Body: []byte{8, 0x8d, 0xf7, 2}}, {Body: []byte("other")}} {
		matched, _ := f.Match(parse(p))
		found = append(found, matched)
	}
	if fmt.Sprint(found) != "[false true false false]" || misses.Undecoded != 1 || misses.Binary != 1 {
		t.Errorf("%v, %+v", found, misses)
	}
	if ok, err := matches(t, `!mentions("48013")`, parse(damaged)); ok || err == nil {
		t.Errorf("a body that was not searched passes for one without the text: %v", err)
	}
}

func TestAFilterMaySearchALargeBodyThatItAlsoReads(t *testing.T) {
	l := parse(amqp.Publishing{Body: []byte(`{"pad":"` + strings.Repeat("x", 2<<20) + `","who":"M\u00fcller"}`)})
	if ok, err := matches(t, `json.pad != "" && mentions("müller")`, l); !ok {
		t.Error(err)
	}
}

func TestANeedleFindsWhatARegexpDoes(t *testing.T) {
	letters := rapid.RuneFrom([]rune("aAkK\u212aßẞσςΣ1"))
	rapid.Check(t, func(t *rapid.T) {
		text, haystack := rapid.StringOfN(letters, 1, 3, -1).Draw(t, "text"), rapid.StringOf(letters).Draw(t, "in")
		want := append(regexp.MustCompile("(?i)"+text).FindStringIndex(haystack), -1, -1)
		if start, end := newNeedle(text).index(haystack); start != want[0] || end != want[1] {
			t.Fatalf("got %d to %d, want %v", start, end, want[:2])
		}
	})
}

func TestABareWordIsPointedTowardsFind(t *testing.T) {
	for source, want := range map[string]bool{
		"48013": true, "order-7": true, `"read timeout"`: true, "ann@example.com": true, "resaon == 1": false,
	} {
		if _, err := NewFilter(source); err == nil || strings.Contains(err.Error(), "bolthole find") != want {
			t.Errorf("%s gave %v", source, err)
		}
	}
}

func TestFiltersSeeTheTimeOfDeath(t *testing.T) {
	l, undated := parse(amqp.Publishing{}), parse(amqp.Publishing{})
	l.DiedAt = time.Now().Add(-time.Hour)
	shown := human.Time(l.DiedAt)
	for _, source := range []string{
		`died == "` + shown + `"`, `died <= date("` + shown + `")`, `"` + shown + `" >= died`,
		`died == "` + human.ShortTime(l.DiedAt, time.Now()) + `"`, `died > "2h" && died < "30m"`,
		`died > "2020-01-01" && died < now()`, `!(died < "2020-01-01")`, `died.Year() != 1999`,
	} {
		if ok, err := matches(t, source, l); !ok {
			t.Errorf("%s does not match: %v", source, err)
		}
		if ok, err := matches(t, source, undated); ok || err == nil {
			t.Errorf("%s on a letter with no time gave %v, %v", source, ok, err)
		}
	}
	if ok, err := matches(t, "died != nil", undated); ok || err != nil {
		t.Errorf("asking for a time gave %v, %v", ok, err)
	}
	for _, source := range []string{`died > "soon"`, `died > 5`, `mentions(key)`, `mentions("")`} {
		if _, err := NewFilter(source); err == nil {
			t.Errorf("%s was accepted", source)
		}
	}
}

func TestFiltersSeePlaceAndProperties(t *testing.T) {
	l := parse(amqp.Publishing{
		CorrelationId: "c", AppId: "a", UserId: "u", ReplyTo: "r", ContentType: "text/plain", Priority: 3,
	})
	l.Vhost = "shop"
	if ok, err := matches(t, `queue == "dlq" && vhost == "shop" && correlation_id == "c" && app_id == "a" && `+
		`user_id == "u" && reply_to == "r" && content_type == "text/plain" && priority == 3`, l); !ok {
		t.Error(err)
	}
	if ok, _ := matches(t, `app_id != "a"`, parse(amqp.Publishing{})); ok {
		t.Error("a missing property matches")
	}
}

func TestAGroupsValueIsBoundedAndTellsOfAnUndecodedBody(t *testing.T) {
	valueOf, _ := NewGrouping("body")
	long := strings.Repeat("x", 2*longestValue)
	a := valueOf(parse(amqp.Publishing{Body: []byte(long + "a")}))
	b := valueOf(parse(amqp.Publishing{Body: []byte(long)}))
	if a == b || len(a) > longestValue+32 {
		t.Errorf("the values are alike, or have %d bytes", len(a))
	}
	if got := valueOf(parse(amqp.Publishing{ContentEncoding: "gzip"})); !strings.Contains(got, "damaged") {
		t.Errorf("a damaged body is in the group %q", got)
	}
}

func TestAHeaderWithDashesIsNoSubtraction(t *testing.T) {
	l := parse(amqp.Publishing{Headers: amqp.Table{"x-type": "headers.x-type", "a": int32(5), "b": int32(3)}})
	if ok, err := matches(t, `headers.x-type == "headers.x-type" && headers.a-headers.b == headers.a-3`, l); !ok {
		t.Error(err)
	}
}

package payload

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
)

// packers are by content encoding. What follows a colon is ignored, and here tells them apart.
var packers = map[string]func([]byte) []byte{
	"gzip":    gzipped,
	"deflate": func(body []byte) []byte { return through(zlib.NewWriter, body) },
	"gzip:two members": func(body []byte) []byte {
		return append(gzipped(body[:len(body)/3]), gzipped(body[len(body)/3:])...)
	},
	"zstd":                  func(body []byte) []byte { return zstdWriter(nil).EncodeAll(body, nil) },
	"zstd:of unstated size": func(body []byte) []byte { return through(zstdWriter, body) },
}

func gzipped(body []byte) []byte { return through(gzip.NewWriter, body) }

func zstdWriter(w io.Writer) *zstd.Encoder {
	z, _ := zstd.NewWriter(w, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest))
	return z
}

func through[W io.WriteCloser](packer func(io.Writer) W, body []byte) []byte {
	var packed bytes.Buffer
	w := packer(&packed)
	_, _ = w.Write(body)
	_ = w.Close()
	return packed.Bytes()
}

// list is a JSON array of about size bytes.
func list(item string, size int) []byte {
	return []byte("[" + strings.Repeat(item+",", size/(len(item)+1)) + item + "]")
}

func plain(t testing.TB, body []byte) *Document {
	doc, err := decode(body, "", 0)
	if err != nil {
		t.Fatal(err)
	}
	return doc
}

func allocated(work func()) int64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return int64(after.TotalAlloc - before.TotalAlloc)
}

func refused(err error) bool {
	_, ok := errors.AsType[*TooLargeError](err)
	return ok && strings.Contains(err.Error(), "--max-body")
}

func TestABodyInflatesToItsLimitAndNoFurther(t *testing.T) {
	for encoding, pack := range packers {
		for _, size := range []int{10, 256 << 10, 256<<10 + 1, 5 << 19} {
			body := list(`"abc"`, 2*size)[:size]
			packed := pack(body)
			for _, limit := range []int64{int64(size), 0, math.MaxInt64} {
				doc, err := decode(packed, encoding, limit)
				if err != nil || !bytes.Equal(doc.Bytes, body) || doc.spent < int64(size) ||
					doc.spent > int64(size+small) {
					t.Fatalf("%s of %d bytes, limit %d: %v", encoding, size, limit, err)
				}
				doc.Close()
			}
			if _, err := decode(packed, encoding, int64(size-1)); !refused(err) {
				t.Errorf("%s of %d bytes, one over its limit: %v", encoding, size, err)
			}
			for _, cut := range []int{1, 3, len(packed) - 5, len(packed) - 1} {
				if _, err := decode(packed[:cut], encoding, 0); err == nil || refused(err) {
					t.Errorf("%s of %d bytes, cut to %d: %v", encoding, size, cut, err)
				}
			}
		}
	}
}

func TestAZstdWindowTakesNoMemory(t *testing.T) {
	// A frame that asks for a window of 128 MiB, and has one raw block.
	frame := []byte{0x28, 0xb5, 0x2f, 0xfd, 0, 17 << 3, 2<<3 | 1, 0, 0, '{', '}'}
	took := allocated(func() {
		if doc, err := decode(frame, "zstd", 0); err != nil || doc.Text() != "{}" {
			t.Fatal(doc, err)
		}
	})
	if took > 2*small {
		t.Errorf("it took %d bytes", took)
	}
}

func TestATreeIsCountedAsTheHeapCountsIt(t *testing.T) {
	members := func(count int) string {
		var all []string
		for i := range count {
			all = append(all, fmt.Sprintf(`"name%d":%d`, i, 1000+i))
		}
		return "{" + strings.Join(all, ",") + "}"
	}
	for _, item := range []string{
		`0`, `1.5`, `{}`, `[]`, `[[[1000]]]`, `"a"`, `"` + strings.Repeat("x", 33) + `"`, `"a\nb"`,
		members(1), members(8), members(9), members(15), members(57), members(900), members(20000),
	} {
		doc := plain(t, list(item, 200<<10))
		var before, after runtime.MemStats
		runtime.GC()
		runtime.GC() // the second empties the pools
		runtime.ReadMemStats(&before)
		tree, err := doc.JSON(Whole)
		runtime.GC()
		runtime.ReadMemStats(&after)
		if took := int64(after.HeapAlloc - before.HeapAlloc); err != nil || took > doc.spent || doc.spent > 4*took {
			t.Errorf("%.40s: counted %d, took %d, %v", item, doc.spent, took, err)
		}
		runtime.KeepAlive(tree)
		doc.Close()
	}
}

func TestATreeIsRefusedPastTheBudgetButItsPartsAreNot(t *testing.T) {
	for _, item := range []string{`0`, `{}`, `{"a":1}`} {
		body := fmt.Appendf(nil, `{"list":%s,"id":7}`, list(item, 15<<20))
		doc := plain(t, body)
		var err error
		if took := allocated(func() { _, err = doc.JSON(Whole) }); !refused(err) || took > Budget+small {
			t.Errorf("a list of %s took %d bytes, and gave %v", item, took, err)
		}
		doc.Close()

		doc = plain(t, body)
		var tree any
		took := allocated(func() { tree, err = doc.JSON(&Shape{Fields: map[string]*Shape{"id": Whole}}) })
		if !reflect.DeepEqual(tree, map[string]any{"id": int64(7)}) || took > small {
			t.Errorf("beside a list of %s, the id took %d bytes, and gave %v, %v", item, took, tree, err)
		}
		doc.Close()
	}
}

func TestOnlyAHigherLimitChangesTheBudget(t *testing.T) {
	for limit, want := range map[int64]int64{0: Budget, 1000: Budget, 2 * Budget: 2 * Budget} {
		doc, _ := decode(nil, "", limit)
		if doc.Spend(want) != nil || !refused(doc.Spend(1)) {
			t.Errorf("with a limit of %d the budget is not %d", limit, want)
		}
		doc.Close()
	}
}

func TestLargeDocumentsTakeTurnsAndSmallOnesDoNotWait(t *testing.T) {
	large, tiny := gzipped(make([]byte, 2*small)), gzipped([]byte("{}"))
	var open atomic.Int32
	var all sync.WaitGroup
	for range 8 {
		all.Go(func() {
			doc, err := decode(large, "gzip", 0)
			if err != nil {
				t.Error(err)
				return
			}
			defer doc.Close()
			defer open.Add(-1)
			if open.Add(1) > 1 {
				t.Error("two large documents are open")
			}
			var beside sync.WaitGroup
			beside.Go(func() {
				if _, err := decode(tiny, "gzip", 0); err != nil {
					t.Error(err)
				}
			})
			beside.Wait()
		})
	}
	all.Wait()
}

// standard is the tree that encoding/json gives, with whole numbers whole.
func standard(body []byte) (tree any, ok bool) {
	body = bytes.TrimPrefix(body, []byte("\ufeff"))
	dec := json.NewDecoder(bytes.NewReader(body))
	dec.UseNumber()
	if !json.Valid(body) || dec.Decode(&tree) != nil {
		return nil, false
	}
	return withNumbers(tree), true
}

func withNumbers(tree any) any {
	switch v := tree.(type) {
	case json.Number:
		if n, err := v.Int64(); err == nil {
			return n
		}
		f, _ := v.Float64()
		return f
	case map[string]any:
		for name, item := range v {
			v[name] = withNumbers(item)
		}
	case []any:
		for i, item := range v {
			v[i] = withNumbers(item)
		}
	}
	return tree
}

func FuzzJSONIsReadAsTheStandardLibraryReadsIt(f *testing.F) {
	for _, seed := range []string{
		``, ` `, `null`, `{} {}`, `{}x`, `[1,]`, `[1}`, `{"a":1]`, `{"a"}`, `{1:2}`, `{"a":`, `[`, `01`, "\ufeff[true]",
		`{"a":1,"a":{"b":false}}`, `{"a\n":{"\u0062":"\ud83d\ude00 \ud83d"}}`, "\"\xff\xfe\"", "\"a\nb\"",
		`[9007199254740993,-9223372036854775808,9223372036854775808,1e999,-0,1.0,2E3]`,
		strings.Repeat("[", 10001) + strings.Repeat("]", 10001),
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		original := bytes.Clone(body)
		want, valid := standard(body)
		doc := plain(t, body)
		defer doc.Close()
		got, whole := doc.JSON(Whole)
		_, part := doc.JSON(&Shape{})
		for _, err := range []error{whole, part, doc.Walk(func([]Step, Scalar) {})} {
			if valid && err != nil || !valid && !errors.Is(err, ErrNotJSON) {
				t.Errorf("valid is %v, and the error %v", valid, err)
			}
		}
		if !reflect.DeepEqual(got, want) || !bytes.Equal(body, original) {
			t.Errorf("got %#v, want %#v, and the body is now %q", got, want, body)
		}
	})
}

func TestAWalkVisitsEachScalarWithItsPath(t *testing.T) {
	var got []string
	doc := plain(t, []byte(`{"\u0061":{"b":"\u0078","c":[1,{"d":null},[]],"e":"\u0079"},"f":true}`))
	err := doc.Walk(func(path []Step, value Scalar) {
		text := ""
		for _, step := range path {
			text += fmt.Sprintf("%s%d ", step.Name, step.Index)
		}
		got = append(got, fmt.Sprintf("%s%#v", text, value.Value()))
	})
	want := []string{`a-1 b-1 "x"`, `a-1 c-1 0 1`, `a-1 c-1 1 d-1 <nil>`, `a-1 e-1 "y"`, `f-1 true`}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

func BenchmarkAnOrderOf1KiB(b *testing.B) {
	order := fmt.Appendf(nil, `{"order_id":9007199254740993,"tenant_id":"acme","created":"2026-03-01T10:00:00Z",`+
		`"customer":{"id":48013,"tier":"gold","email":"someone@example.com"},"client":{"version":"7.1"},"items":%s}`,
		list(`{"sku":"SKU-0048213","name":"A thing with a name","quantity":2,"price":19.99,"gift":false}`, 800))
	packed, field := gzipped(order), &Shape{Fields: map[string]*Shape{"tenant_id": Whole}}
	for _, way := range []struct {
		name string
		read func()
	}{
		{"encoding/json", func() {
			var tree any
			dec := json.NewDecoder(bytes.NewReader(order))
			dec.UseNumber()
			_ = dec.Decode(&tree)
			withNumbers(tree)
		}},
		{"whole", func() { _, _ = plain(b, order).JSON(Whole) }},
		{"one field", func() { _, _ = plain(b, order).JSON(field) }},
		{"walk", func() { _ = plain(b, order).Walk(func([]Step, Scalar) {}) }},
		{"gzip", func() { _, _ = decode(packed, "gzip", 0) }},
	} {
		b.Run(way.name, func(b *testing.B) {
			b.ReportAllocs()
			b.SetBytes(int64(len(order)))
			for b.Loop() {
				way.read()
			}
		})
	}
}

func decode(body []byte, contentEncoding string, limit int64) (*Document, error) {
	return Labels{ContentEncoding: contentEncoding}.Decode(body, limit)
}

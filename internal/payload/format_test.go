package payload

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/twmb/avro/ocf"
	"golang.org/x/text/encoding/unicode"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/bolthole-dev/bolthole/internal/problem"
	pt "github.com/bolthole-dev/bolthole/internal/testkit/payloadtest"
)

var order = pt.Order{
	ID: "o-48013", Customer: 9007199254740993, Status: "PAID", Total: pt.Money{Currency: "EUR", Cents: -1250},
	Items: []pt.Item{{SKU: `tea "green"`, Count: 2}, {SKU: "Müsli"}},
}

func schemasOf(t testing.TB, files SchemaFiles) *Schemas {
	catalog, err := LoadCatalog(files)
	if err != nil {
		t.Fatal(err)
	}
	return catalog.For("dlq", "")
}

// shop are the schemas of an order, with a Protobuf type or none.
func shop(t testing.TB, protoType string) (protobuf, avro *Schemas) {
	protoFile, avroFile := pt.Schemas(t)
	return schemasOf(t, SchemaFiles{Proto: []string{protoFile}, ProtoType: protoType}),
		schemasOf(t, SchemaFiles{Avro: avroFile})
}

func converted(labels Labels, body []byte) (json string, format Format, err error) {
	doc, err := labels.Decode(body, 0)
	if err != nil {
		return "", "", err
	}
	defer doc.Close()
	text, _, _ := doc.Converted()
	format, err = doc.Format()
	return string(text), format, err
}

func unhex(text string) []byte {
	data, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	if err != nil {
		panic(err)
	}
	return data
}

func typed(contentType string) Labels { return Labels{ContentType: contentType} }

func written(t testing.TB, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func avroOf(t testing.TB, schema string) Labels {
	return Labels{ContentType: "avro/binary", Schemas: schemasOf(t, SchemaFiles{Avro: written(t, "a.avsc", schema)})}
}

func container(schema, codec string, count int64, block []byte) []byte {
	sized := func(b []byte, data string) []byte { return append(binary.AppendVarint(b, int64(len(data))), data...) }
	marker := make([]byte, avroSyncSize)
	file := sized(sized(sized(sized([]byte(avroMagic+"\x04"), "avro.schema"), schema), "avro.codec"), codec)
	file = binary.AppendVarint(append(append(file, 0), marker...), count)
	return append(sized(file, string(block)), marker...)
}

func TestEveryFormatGivesTheSameOrder(t *testing.T) {
	protobuf, avro := shop(t, "")
	withType, _ := shop(t, "Order")
	zstd, err := ocf.ZstdCodec(nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	named := func(name string) Labels { return Labels{Type: name, Schemas: protobuf} }
	for name, c := range map[string]struct {
		labels Labels
		body   []byte
		format Format
	}{
		"msgpack":                 {typed("application/x-msgpack"), order.MessagePack(), MessagePack},
		"msgpack, unlabelled":     {Labels{}, order.MessagePack(), MessagePack},
		"msgpack, hidden in gzip": {typed("text/plain"), gzipped(order.MessagePack()), MessagePack},
		"msgpack among Protobuf":  {Labels{Schemas: withType}, order.MessagePack(), MessagePack},
		"cbor":                    {typed("Application/Vnd.Shop+CBOR"), order.CBOR(), CBOR},
		"cbor, unlabelled":        {typed("application/octet-stream"), order.CBOR(), CBOR},
		"cbor, self-described":    {Labels{}, append(unhex("d9d9f7"), order.CBOR()...), CBOR},
		"avro":                    {Labels{Schemas: avro}, order.Avro(), Avro},
		"container":               {Labels{}, pt.AvroContainer(nil, order), Avro},
		"container, deflate":      {Labels{}, pt.AvroContainer(ocf.DeflateCodec(6), order), Avro},
		"container, snappy":       {Labels{}, pt.AvroContainer(ocf.SnappyCodec(), order), Avro},
		"container, zstandard":    {Labels{}, pt.AvroContainer(zstd, order), Avro},
		"type property":           {named("shop.v1.Order"), order.Protobuf(), Protobuf},
		"type URL":                {named("type.googleapis.com/shop.v1.Order"), order.Protobuf(), Protobuf},
		"given type":              {Labels{Type: "order.created", Schemas: withType}, order.Protobuf(), Protobuf},
		"content type": {
			Labels{ContentType: `application/x-protobuf; messageType="shop.v1.Order"`, Schemas: protobuf},
			order.Protobuf(), Protobuf,
		},
	} {
		if got, format, err := converted(c.labels, c.body); got != string(order.JSON()) || format != c.format {
			t.Errorf("%s: %s %s, %v", name, format, got, err)
		}
	}
}

func TestTheJSONFormOfEachKindOfValue(t *testing.T) {
	schemas, _ := shop(t, "Order")
	msgpack, cbor, byNumber := typed("application/msgpack"), typed("application/cbor"), typed("application/protobuf")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().
		Bytes([]byte(`<?xml version="1.0" encoding="utf-16"?><a>é</a>`))
	for _, c := range []struct {
		labels Labels
		body   []byte
		want   string
	}{
		{msgpack, unhex("96 cfffffffffffffffff d38000000000000000 ca3dcccccd cb7ff8000000000000 c0 c3"),
			`["18446744073709551615",-9223372036854775808,0.1,"NaN",null,true]`},
		{msgpack, unhex("95 c402fffe a2fffe d6ff00000001 d50501ff c7010701"),
			`["//4=","//4=","1970-01-01T00:00:01Z",{"ext":5,"data":"Af8="},{"ext":7,"data":"AQ=="}]`},
		{msgpack, unhex("84 0101 c202 9201a16103 c4016104"), `{"1":1,"false":2,"[1,\"a\"]":3,"YQ==":4}`},
		// The items are among the examples of RFC 8949.
		{cbor, unhex("86 1bffffffffffffffff 3bffffffffffffffff c249010000000000000000 3903e7 f93e00 f9fc00"),
			`["18446744073709551615","-18446744073709551616","18446744073709551616",-1000,1.5,"-Infinity"]`},
		{cbor, unhex("9f c1fb41d452d9ec200000 5f42010243030405ff 7f657374726561646d696e67ff f7 f0 a201020304 ff"),
			`["2013-03-21T20:04:00.5Z","AQIDBAU=","streaming",null,"simple(16)",{"1":2,"3":4}]`},
		{cbor, unhex("82 d82550000102030405060708090a0b0c0d0e0f d8206161"), `["00010203-0405-0607-0809-0a0b0c0d0e0f","a"]`},
		{Labels{}, []byte(`<s:o xmlns:s="u" s:id="7"> <i>a</i><n/><i k="">b &amp; <![CDATA[<c>]]></i><!-- x --></s:o>`),
			`{"o":{"@id":"7","i":["a",{"@k":"","#text":"b & <c>"}],"n":""}}`},
		{Labels{}, []byte("<?xml version='1.0' encoding='ISO-8859-1'?>\n<a>\xe9</a>\n"), `{"a":"é"}`},
		{Labels{}, utf16, `{"a":"é"}`},
		{Labels{Type: "Kinds", Schemas: schemas}, pt.Protobuf("Kinds", `{"large":"18446744073709551615","negative":-3,
			"ratio":0.1,"raw":"//4=","packed":[-1,2],"prices":{"5":{"cents":1}},"at":"2026-03-01T05:00:00.250+01:00",
			"wait":"90s","note":"","extra":{"a":[1,null,"x",{"b":true}]},
			"detail":{"@type":"x/shop.v1.Money","currency":"EUR"}}`),
			`{"large":"18446744073709551615","negative":-3,"ratio":0.1,"raw":"//4=","packed":[-1,2],` +
				`"prices":{"5":{"currency":"","cents":1}},"at":"2026-03-01T04:00:00.25Z","wait":"1m30s","note":"",` +
				`"extra":{"a":[1,null,"x",{"b":true}]},"detail":{"@type":"x/shop.v1.Money","currency":"EUR","cents":0}}`},
		// Out of order, a message in two parts, a value that is set twice, and what a newer schema has added.
		{Labels{Schemas: schemas}, unhex("22030a0145 1001 1807 1002 22021001 4805"),
			`{"order_id":"","customer":2,"status":7,"total":{"currency":"E","cents":-1},"items":[],"9":5}`},
		{Labels{}, order.Protobuf(), `{"1":"o-48013","2":9007199254740993,"3":1,"4":{"1":"EUR","2":2499},` +
			`"5":[{"1":"tea \"green\"","2":2},{"1":"Müsli"}]}`},
		{byNumber, unhex("0a02fffe 1501000000 1b08011c"), `{"1":"//4=","2":1,"3":{"1":1}}`},
		{byNumber, nil, `{}`},
		{avroOf(t, `{"type":"record","name":"a.R","fields":[
			{"name":"at","type":{"type":"long","logicalType":"timestamp-millis"}},
			{"name":"on","type":{"type":"int","logicalType":"date"}},
			{"name":"sum","type":{"type":"bytes","logicalType":"decimal","precision":9,"scale":3}},
			{"name":"m","type":{"type":"map","values":"bytes"}},{"name":"next","type":["null","R"]}]}`),
			unhex("02 02 02fb 01 08026102ff 00 02 00 00 0404d2 00 00"),
			`{"at":"1970-01-01T00:00:00.001Z","on":"1970-01-02","sum":"-0.005","m":{"a":"/w=="},` +
				`"next":{"at":"1970-01-01T00:00:00Z","on":"1970-01-01","sum":"1.234","m":{},"next":null}}`},
		{Labels{}, pt.AvroContainer(nil, order, order), fmt.Sprintf("[%s,%[1]s]", order.JSON())},
	} {
		if got, _, err := converted(c.labels, c.body); got != c.want {
			t.Errorf("%x\n got %s, %v\nwant %s", c.body, got, err, c.want)
		}
	}
}

func TestTextAndJSONAreNotMisread(t *testing.T) {
	protobuf, avro := shop(t, "Order")
	for body, want := range map[string]Format{
		"": Text, "hi": Text, "hello, world\n": Text, "<b>bold</b> and not": Text, "<3 you": Text, "¡hola!": Text,
		"[INFO] started": Text, "\x1b[31mred\x1b[0m": Text, "\n\nblank lines": Text, `{"cut":`: Text,
		"caf\xe9 cr\xe8me": Binary, "\x89PNG\r\n\x1a\n\x00\x00": Binary,
		"5": JSON, `"a"`: JSON, "\ufeff\n {}": JSON, `{"a":1}`: JSON,
	} {
		labels := []Labels{{}, typed("text/plain")}
		if want != Binary {
			labels = append(labels, Labels{Schemas: protobuf}, Labels{Schemas: avro})
		}
		if want == JSON && strings.Contains(body, "{") {
			labels = append(labels, typed("application/x-protobuf"), typed("text/xml"))
		}
		for i, l := range labels {
			if _, got, err := converted(l, []byte(body)); got != want || errors.Is(err, ErrNotJSON) != (want != JSON) {
				t.Errorf("%q with labels %d is %s, %v; want %s", body, i, got, err, want)
			}
		}
	}
}

func TestRandomBytesAreNotMisread(t *testing.T) {
	random, misread := rand.NewChaCha8([32]byte{}), 0
	const bodies = 300_000
	for i := range bodies {
		body := make([]byte, 1+i%64)
		_, _ = random.Read(body)
		if json, format, _ := converted(Labels{}, body); format.Converted() {
			t.Logf("%x is taken for %s %s", body, format, json)
			misread++
		}
	}
	if misread > bodies/100_000 {
		t.Errorf("%d of %d were taken for a format", misread, bodies)
	}
}

func TestABodyThatIsNotWhatItSaysIsAnError(t *testing.T) {
	protobuf, avro := shop(t, "Order")
	for i, c := range []struct {
		labels Labels
		body   []byte
		says   string
	}{
		{typed("application/msgpack"), order.MessagePack()[:30], "MessagePack"},
		{typed("application/msgpack"), append(order.MessagePack(), 0), "goes on"},
		{typed("application/cbor"), order.CBOR()[:30], "CBOR"},
		{typed("application/avro"), order.Avro(), "--avro-schema"},
		{Labels{Schemas: avro}, order.Avro()[:20], "ends before"},
		{Labels{}, container(`"int"`, "xz", 1, []byte{2}), `"xz"`},
		{Labels{}, container(`"what"`, "null", 1, []byte{2}), "own schema"},
		{Labels{Schemas: protobuf}, order.Protobuf()[:5], "as shop.v1.Order"},
		{Labels{Type: "Kinds", Schemas: protobuf}, order.Protobuf(), "field 1 (large) is not of type uint64"},
		{typed("text/xml"), []byte("<a><b></a>"), "</a>"},
		{typed("text/xml"), []byte(`<!DOCTYPE a [<!ENTITY e SYSTEM "e.txt">]><a>&e;</a>`), "entity"},
	} {
		_, _, err := converted(c.labels, c.body)
		if _, ok := errors.AsType[*FormatError](err); !ok || !strings.Contains(err.Error(), c.says) {
			t.Errorf("case %d: %v; want an error with %q", i, err, c.says)
		}
	}
}

func TestANameIsNotMissedInABodyThatHasNone(t *testing.T) {
	protobuf, _ := shop(t, "")
	for says, c := range map[string]struct {
		labels Labels
		body   []byte
	}{
		"without --proto": {Labels{}, order.Protobuf()},
		"--proto-type":    {Labels{Type: "shop.v2.Order", Schemas: protobuf}, order.Protobuf()},
		"list of records": {Labels{}, pt.AvroContainer(nil, order, order)},
	} {
		doc, _ := c.labels.Decode(c.body, 0)
		_, named := doc.JSON(&Shape{Fields: map[string]*Shape{"order_id": Whole}})
		if _, all := doc.JSON(Whole); all != nil || !strings.Contains(fmt.Sprint(named), says) {
			t.Errorf("%s: by name %v; whole %v", says, named, all)
		}
		doc.Close()
	}
}

func TestNestingIsLimited(t *testing.T) {
	protobuf, _ := shop(t, "Tree")
	tree := func(depth int) (body []byte) {
		for range depth - 1 {
			body = protowire.AppendBytes([]byte{0x0a}, body)
		}
		return body
	}
	nested := func(open, middle, end string) func(int) []byte {
		return func(n int) []byte { return []byte(strings.Repeat(open, n) + middle + strings.Repeat(end, n)) }
	}
	linked := avroOf(t, `{"type":"record","name":"R","fields":[{"name":"r","type":["null","R"]}]}`)
	for name, c := range map[string]struct {
		labels Labels
		body   func(depth int) []byte
	}{
		"msgpack":   {typed("application/msgpack"), nested("\x91", "\x01", "")},
		"cbor":      {typed("application/cbor"), nested("\x81", "\x01", "")},
		"cbor tags": {typed("application/cbor"), nested("\xc6", "\x01", "")},
		"xml":       {typed("text/xml"), nested("<a>", "", "</a>")},
		"protobuf":  {Labels{ContentType: "application/protobuf", Schemas: protobuf}, tree},
		"by number": {typed("application/protobuf"), func(n int) []byte { return nested("\x0b", "", "\x0c")(n - 1) }},
		"avro":      {linked, func(n int) []byte { return nested("\x02", "\x00", "")(n - 1) }},
	} {
		if _, _, err := converted(c.labels, c.body(MaxDepth)); err != nil {
			t.Errorf("%s at the limit: %v", name, err)
		}
		for _, depth := range []int{MaxDepth + 1, 5000} {
			if _, _, err := converted(c.labels, c.body(depth)); !errors.Is(err, errTooDeep) {
				t.Errorf("%s, %d deep: %v", name, depth, err)
			}
		}
	}
}

func TestHostileLengthsAreRefusedBeforeTheyAllocate(t *testing.T) {
	huge := binary.AppendVarint(nil, 1<<40)
	msgpack, cbor := typed("application/msgpack"), typed("application/cbor")
	for i, c := range []struct {
		labels Labels
		body   []byte
	}{
		{msgpack, unhex("ddffffffff01")}, {msgpack, unhex("dfffffffff01")}, {msgpack, unhex("dbffffffff01")},
		{msgpack, unhex("c6ffffffff01")}, {msgpack, unhex("c9ffffffff0101")},
		{msgpack, slices.Concat(bytes.Repeat([]byte{0x81}, 60), []byte("\xa1\""), make([]byte, 60))},
		{cbor, unhex("9a7fffffff01")}, {cbor, unhex("bb00000000ffffffff01")}, {cbor, unhex("5b7fffffffffffffff01")},
		{cbor, append(unhex("c25a00100000"), bytes.Repeat([]byte{9}, 1<<20)...)},
		{typed("application/protobuf"), unhex("0affffffff0701")},
		{avroOf(t, `"string"`), huge}, {avroOf(t, `{"type":"array","items":"null"}`), huge},
		{avroOf(t, `{"type":"fixed","name":"F","size":100000000}`), huge},
		{Labels{}, container(`"null"`, "null", 1<<40, nil)},
		{Labels{}, container(`"int"`, "snappy", 1, unhex("ffffffff07 00 00000000"))},
		{Labels{}, container(strings.Repeat("[", 5000), "null", 1, nil)},
		{Labels{}, container(`"int"`+strings.Repeat(" ", 1<<20), "null", 1, nil)},
		{typed("text/xml"), []byte("<a " + strings.Repeat(`b="" `, 1<<20) + "/>")},
	} {
		var err error
		if took := allocated(func() { _, _, err = converted(c.labels, c.body) }); err == nil || took > 1<<20 {
			t.Errorf("case %d took %d bytes, and gave %v", i, took, err)
		}
	}
}

func TestAConversionTakesNoMoreThanItCounts(t *testing.T) {
	protobuf, _ := shop(t, "Order")
	const n = 50_000
	var fields, names strings.Builder
	for i := range 2000 {
		fmt.Fprintf(&fields, `{"name":"f%d","type":["null"]},`, i)
	}
	for i := range n {
		fmt.Fprintf(&names, "<a%d/>", i)
	}
	wide := `{"type":"record","name":"R","fields":[` + fields.String() + `{"name":"z","type":"null"}]}`
	for name, c := range map[string]struct {
		labels Labels
		body   []byte
	}{
		"msgpack":        {typed("application/msgpack"), append(unhex("dcc350"), bytes.Repeat([]byte{0xc2}, n)...)},
		"protobuf":       {Labels{Schemas: protobuf}, bytes.Repeat([]byte{0x2a, 0}, n)},
		"xml elements":   {Labels{}, []byte("<a>" + names.String() + "</a>")},
		"xml attributes": {Labels{}, []byte("<a " + strings.Repeat(`b="" `, n) + "/>")},
		"xml text":       {Labels{}, []byte("<a>" + strings.Repeat("text ", 10*n) + "</a>")},
		"avro schema":    {Labels{}, container(wide, "null", 1, make([]byte, 2000))},
	} {
		doc, _ := c.labels.Decode(c.body, 0)
		var err error
		took := allocated(func() { _, err = doc.Format() })
		doc.Close()
		// What was allocated in all includes buffers that were outgrown, and so is up to twice the peak.
		tight := &Document{Bytes: c.body, labels: c.labels, budget: took / 2}
		if _, refusal := tight.Format(); err != nil || !refused(refusal) {
			t.Errorf("%s took %d bytes (%v), and in half of that gave %v", name, took, err, refusal)
		}
		tight.Close()
	}
}

func TestSchemasAreFoundOrRefusedAsUsage(t *testing.T) {
	protoFile, avroFile := pt.Schemas(t)
	money := filepath.Join(filepath.Dir(protoFile), "money.proto")
	set := &descriptorpb.FileDescriptorSet{}
	set.File = append(set.File, protodesc.ToFileDescriptorProto(pt.ProtoFile()))
	lacking, _ := proto.Marshal(set)
	for i := range pt.ProtoFile().Imports().Len() {
		set.File = append(set.File, protodesc.ToFileDescriptorProto(pt.ProtoFile().Imports().Get(i)))
	}
	complete, _ := proto.Marshal(set)
	apart := written(t, "a.proto", `syntax = "proto3"; import "shop/v1/order.proto"; message Item {}`)
	for _, files := range []SchemaFiles{
		{Proto: []string{written(t, "shop.binpb", string(complete))}},
		{Proto: []string{money, protoFile}},
		{Proto: []string{apart}, ProtoPath: []string{filepath.Dir(avroFile)}},
	} {
		got, _, err := converted(Labels{Type: "Order", Schemas: schemasOf(t, files)}, order.Protobuf())
		if got != string(order.JSON()) {
			t.Errorf("%v: %s, %v", files, got, err)
		}
	}
	for says, files := range map[string]SchemaFiles{
		"no such file":          {Proto: []string{money + ".proto"}},
		"b.proto:1:9":           {Proto: []string{written(t, "b.proto", "message {")}},
		"--proto-path":          {Proto: []string{apart}},
		"nor a descriptor set":  {Proto: []string{avroFile}},
		"--include_imports":     {Proto: []string{written(t, "part.pb", string(lacking))}},
		"It has: shop.v1.Order": {Proto: []string{protoFile}, ProtoType: "shop.v1.Ordre"},
		"Add --proto":           {ProtoType: "Order"},
		"bad Avro schema":       {Avro: protoFile},
		"several Protobuf types": {
			Proto: []string{protoFile, written(t, "c.proto", "package c; message Item {}")}, ProtoType: "Item",
		},
	} {
		_, err := LoadCatalog(files)
		if problem.KindOf(err) != problem.Usage || !strings.Contains(fmt.Sprint(err), says) {
			t.Errorf("%v: %v; want a usage error with %q", files, err, says)
		}
	}
}

func TestAQueueHasTheFirstSchemasThatNameIt(t *testing.T) {
	protoFile, avroFile := pt.Schemas(t)
	catalog, _ := LoadCatalog(SchemaFiles{Queues: []string{"a.b", "orders*"}, Proto: []string{protoFile}},
		SchemaFiles{Queues: []string{"*.dlq"}, Avro: avroFile})
	if catalog.For("orders/eu.dlq", "").proto == nil || catalog.For("all.dlq", "a.b").proto == nil ||
		catalog.For("all.dlq", "tax").avro == nil || catalog.For("axb", "a.bc") != nil {
		t.Error("a queue got the wrong schemas")
	}
}

// Whatever a body is, it converts to valid JSON or to an error.
func FuzzConversion(f *testing.F) {
	protobuf, avro := shop(f, "Kinds")
	labels := []Labels{
		{}, typed("application/msgpack"), typed("application/cbor"), typed("text/xml"), typed("application/protobuf"),
		{Schemas: protobuf}, {Schemas: avro},
	}
	for _, body := range [][]byte{
		order.MessagePack(), order.CBOR(), order.XML(), order.Protobuf(), order.Avro(), pt.AvroContainer(nil, order),
		pt.Protobuf("Kinds", `{"prices":{"1":{}},"extra":{"a":[1,{}]},"detail":{"@type":"x/shop.v1.Kinds","wait":"1s"}}`),
	} {
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		for _, l := range labels {
			json, format, err := converted(l, body)
			if err == nil && format.Converted() && !jsontext.Value(json).IsValid(jsontext.AllowDuplicateNames(true)) {
				t.Fatalf("%s gave %s", format, json)
			}
		}
	})
}

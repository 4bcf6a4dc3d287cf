package errtext

import (
	"strings"
	"testing"
	"unicode/utf8"
)

// causes holds one cause a row, in texts that differ only in their data. The rows are model-labelled.
var causes = [][]string{
	{"order 101 not found", "order 7 not found", "order 404 not found", "order 1,024 not found"},
	{
		"user 3f6daa53-43c6-4b2e-8afb-2e2e0a5f6530 is locked", "user 00000000-0000-0000-0000-000000000000 is locked",
		"user ABCDEFAB-CDEF-ABCD-EFAB-CDEFABCDEFAB is locked",
	},
	{"no document 507f1f77bcf86cd799439011", "no document 123456789012345678901234", "no document deadbeefcafe"},
	{"No such customer: 'cus_NffrFeUfNVaHib'", "No such customer: 'cus_9s6XKzkNRiz8i3'"},
	{"event 01ARZ3NDEKTSV4RRFFQ69G5FAV is a duplicate", "event 01BX5ZZKBKACTAV9WEVGEMMVS0 is a duplicate"},
	{"invoice INV-2026-0042 is closed", "invoice INV-2025-17 is closed"},
	{"dial tcp 10.0.3.7:5432: connect: connection refused", "dial tcp 10.0.9.120:5433: connect: connection refused"},
	{"dial tcp 10.0.3.7:5432: i/o timeout", "dial tcp 192.168.0.1:80: i/o timeout"},
	{"no route to [2001:db8::1]:443", "no route to [fe80::a00:27ff:fe4e:66a1]:8443"},
	{"no mailbox for ann@example.com", "no mailbox for b.o+b7@mail.example.org"},
	{
		"token expired at 2026-03-14T09:26:53Z", "token expired at 2025-12-01T23:00:00.123+01:00",
		"token expired at 2026-03-14 09:26:53", "token expired at 3/14/2026 9:26:53 AM",
	},
	{"stale since Sat, 14 Mar 2026 09:26:53 GMT", "stale since Mon, 01 Dec 2025 23:00:00 GMT"},
	{"timed out after 30000ms", "timed out after 503ms", "timed out after 1.5s", "timed out after 1m30s"},
	{"timed out after 503 ms waiting for a lock", "timed out after 20 ms waiting for a lock"},
	{"balance is -12.50, need 3", "balance is 7, need 1,000.25"},
	{"unknown items [1, 2, 3]", "unknown items [42]"},
	{
		"GET https://api.example.com/users/17?token=abc failed",
		"GET https://api.example.com/users/9001?token=xyz&page=2 failed",
	},
	{"GET https://api.example.com/orders/17 failed"},
	{"GET https://pay.example.com/orders/17 failed"},
	{"open /tmp/upload-81723/a.csv: no such file", "open /tmp/upload-5/a.csv: no such file"},
	{"cannot cast shop.Order@1b6d3586", "cannot cast shop.Order@4554617c"},
	{"bad pointer 0xc000123456", "bad pointer 0x7ffe3a"},
	{"lease lost by worker-7d9f8b6c5-x2k4p", "lease lost by worker-5c6b7d8e9-9qz7t"},
	{"row 503: missing field", "row 12: missing field"},
	{"unknown zip code 90210", "unknown zip code 10001"},
	{"line one\n\tline two", "line one line two"},
	{"订单 12345 不存在", "订单 9 不存在"},
	{"订单12345不存在", "订单9不存在"},
	{"库存12345不足"},
	{"ユーザー17が見つかりません", "ユーザー9001が見つかりません"},
	{"upstream returned 503 for order 1", "upstream returned 503 for order 2"},
	{"upstream returned 401 for order 1"},
	{"query returned 250 rows", "query returned 500 rows"},
	{"crm 429: try later"},
	{"crm 503: try later"},
	{"HTTP 429 Too Many Requests"},
	{"HTTP 500 Too Many Requests"},
	{"Request failed with status code 502"},
	{"Request failed with status code 504"},
	{"ORA-00001: statement 5 failed", "ORA-00001: statement 6 failed"},
	{"ORA-00060: statement 5 failed"},
	{"query failed (SQLSTATE 23505)"},
	{"query failed (SQLSTATE 40001)"},
	{"SQLSTATE[23000]: query failed"},
	{"SQLSTATE[42S02]: query failed"},
	{"[Errno 111] call failed"},
	{"[Errno 110] call failed"},
	{"exit status 1"},
	{"exit status 137"},
	{"invalid utf8 in field name"},
	{"invalid base64 in field name"},
	{"invalid utf8 in field title"},
	{"java.net.SocketTimeoutException: failed"},
	{"software.amazon.S3Exception: failed"},
	{"software.amazon.Ec2Exception: failed"},
	{"KeyError: 'customer_id'"},
	{"KeyError: 'shippingAddress'"},
}

func TestSameCauseIsMerged(t *testing.T) {
	for _, texts := range causes {
		for _, text := range texts[1:] {
			if got, want := Normalize(text), Normalize(texts[0]); got != want {
				t.Errorf("%q became %q, but %q became %q", text, got, texts[0], want)
			}
		}
	}
}

func TestDifferentCausesStayApart(t *testing.T) {
	seen := map[string]string{}
	for _, texts := range causes {
		got := Normalize(texts[0])
		if other, ok := seen[got]; ok {
			t.Errorf("%q and %q both became %q", other, texts[0], got)
		}
		seen[got] = texts[0]
	}
}

func TestResultReadsAsTheError(t *testing.T) {
	for text, want := range map[string]string{
		"": "",
		"order 17 failed at 2026-03-14 09:26:53: 10.0.0.1:80 returned 503": "order <n> failed at <time>: <addr> " +
			"returned 503",
		"GET https://api.example.com/users/17?token=abc failed": "GET https://api.example.com/users/<n> " +
			"failed",
	} {
		if got := Normalize(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestOnlyTheStartOfAHugeErrorCounts(t *testing.T) {
	start := "x" + strings.Repeat("é", longest)
	if got := Normalize(start + "one"); got != Normalize(start+"two") || !utf8.ValidString(got) {
		t.Errorf("it ends %q", got[len(got)-8:])
	}
}

func FuzzNormalize(f *testing.F) {
	for _, texts := range causes {
		f.Add(texts[0])
	}
	f.Fuzz(func(t *testing.T, text string) {
		got := Normalize(text)
		if strings.ContainsAny(got, "\n\r\t") || utf8.ValidString(text) && !utf8.ValidString(got) {
			t.Errorf("%q became %q", text, got)
		}
		if len(text) < longest && (got == "") != (strings.TrimSpace(text) == "") {
			t.Errorf("%q became %q", text, got)
		}
	})
}

func TestTheLengthOfAnIDDoesNotMoveTheCut(t *testing.T) {
	response := strings.Repeat("<p>Bad gateway</p>", 500)
	if short, long := Normalize("order 7: "+response), Normalize("order 48013: "+response); short != long {
		t.Errorf("one ends in %q, and the other in %q", short[len(short)-20:], long[len(long)-20:])
	}
}

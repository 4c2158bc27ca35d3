const moment = new Date("2024-03-05T05:07:09.123Z");
check(() => ["toString", "toISOString", "toUTCString", "toDateString", "toLocaleString", "toLocaleDateString", "toLocaleTimeString", "toJSON"].map((name) => moment[name]()));
check(() => [new Date(2024, 2, 10, 2, 30), new Date(2024, 10, 3, 1, 30), new Date(2024, 14, 0), new Date(2024, 6).getTimezoneOffset(), Date.UTC(99)]);
check(() => [-8.64e15, 8.64e15, -62198755200001, 951782400000, 4107542400000].map((time) => [new Date(time).toISOString(), new Date(time).toUTCString()]));
check(() => { const d = new Date(moment); return [d.setDate(31), d.setMonth(3), d.setUTCHours(25, 61), d.setFullYear(2020, 1, 29), d.getDay(), d.setMinutes(NaN), d.setSeconds(1), String(d), d.toJSON()]; });
check(() => new Date("nonsense").toISOString());
check(() => { const random = randomFrom(9); return digest(Array.from({ length: 3000 }, () => new Date((random(2e8) - 1e8) * 864e5).toUTCString()).join()); });
for (const text of [
  "2024", "2024-03", "2024-03-05", "2024-03-05T10:00", "2024-03-05T10:00:00.5+05:30", "2024-03-05T10:00:00.123456-0800", "2024-03-05T24:00:00Z",
  "2024-03-05 10:00:00", "2024-03-05 10:00:00 +0100", "2024-03-05 10:00:00Z", "2024-3-5", "2024/03/05", "3/5/2024, 1:02:03 PM", "March 5, 2024", "5 Mar 2024 10:00 PST",
  "Tue, 05 Mar 2024 10:00:00 GMT", "Tue Mar 5 10:00:00 2024 +0100", String(moment), "05-Mar-2024", "Mar 2024", "2024-02-30", "2024-13-01", "2024-03-05T25:00",
  "2024-03-05T10", "20240305", "", "soon", "March 5th, 2024", "13/13/2024", "2024-03-05T10:00:00 UTC", "12/25/24 12:00 am", "2024.03.05", "-000000-01-01T00:00Z",
]) check(() => [text, Date.parse(text)]);
for (const options of [
  { dateStyle: "full", timeStyle: "full" }, { dateStyle: "long", timeStyle: "long" }, { dateStyle: "medium", timeStyle: "short" }, { dateStyle: "short" },
  { month: "short", day: "numeric" }, { month: "long", year: "numeric" }, { weekday: "long" }, { weekday: "short", hour: "numeric" },
  { year: "numeric", month: "2-digit", day: "2-digit" }, { hour: "2-digit", minute: "2-digit" }, { hour12: false }, { hourCycle: "h23", timeZoneName: "short" },
  { weekday: "long", year: "numeric", month: "long", day: "numeric", hour: "numeric", minute: "numeric" }, { timeZone: "UTC", timeZoneName: "short" },
  { minute: "2-digit", second: "2-digit", fractionalSecondDigits: 2 }, { month: "long", hour: "numeric" }, { minute: "2-digit" }, { timeZone: "Nowhere" },
]) check(() => ["", "Date", "Time"].map((kind) => kindOf(() => moment[`toLocale${kind}String`]("en-US", options))));
check(() => new Intl.DateTimeFormat("en-US").format(moment));
check(() => [[Infinity, 0], [2020, -Infinity], [2020, 0, Infinity], [2020, 0, Infinity, -Infinity], [2020, 0, 1, NaN], [2020.9, -0.5, 1.5, 0, 0, 0, 1.9]].map((parts) => [Date.UTC(...parts), new Date(...parts).getTime()]));

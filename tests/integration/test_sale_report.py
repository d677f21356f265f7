"""One small home, from its first day to its first champion. The tests run in that order."""

import csv
import datetime as dt
import io
import re
import shutil
from contextlib import contextmanager

import openpyxl
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from velox_assets.demo.stud import Size, simulate
from velox_assets.demo.walks import write_walk
from velox_assets.readers.media import find_files

SALE = "=1+1 </title><script>alert(1)</script> ../up"
SIRE, DAM = '=HYPERLINK("x","y")', "</script><img src=x onerror=alert(1)><!--"
CONSIGNOR = "<r><t>Oak & Ash</r>"
FILE = "Hip 1 <b onclick=alert()>&amp;.mp4"
PHONE, DESKTOP = {"width": 375, "height": 740}, {"width": 1280, "height": 800}
TODAY = dt.date.today()


@pytest.fixture(scope="module")
def stud():
    size = Size({"USA": 700}, 450, 40, 40, signal=0.8, photographed=0, scanned=0)
    return simulate(size, size.signal, 0, dt.date(2024, 12, 1))


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return tmp_path_factory.mktemp("files")


def take_catalogue(velox, files, lots, name, date, currency="USD"):
    lots.to_csv(files / "lots.csv", index=False)
    velox("import", "catalogue", files / "lots.csv", "--sale", name, "--date", date, "--currency", currency)


@pytest.fixture(scope="module")
def lots(stud):
    table = stud.sales[-1].catalogue()
    table.loc[table["Hip"] == 40, ["Sire", "Dam", "Consignor"]] = SIRE, DAM, CONSIGNOR
    return table


@pytest.fixture(scope="module")
def velox(new_velox, stud, lots, files):
    for hip in range(1, 13):
        write_walk(
            files / "walks" / (FILE if hip == 1 else f"{hip}.mp4"),
            trace=hip / 4 - 1.5,
            backdrop=hip,
            seed=hip,
            keypoints="tracked",
        )
    with new_velox() as velox:
        take_catalogue(velox, files, lots, SALE, stud.sales[-1].date)
        velox("import", "media", files / "walks", "--sale", SALE, "--kind", "walk")
        yield velox


@pytest.fixture
def browser():
    path = shutil.which("chromium") or shutil.which("google-chrome")
    if path is None:
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=path, args=quiet)


@contextmanager
def opened(browser, folder, viewport=DESKTOP, **options):
    """The page, offline. Any script error, dialog or request beyond its folder fails the test."""
    with browser.new_context(viewport=viewport, offline=True, **options) as context:
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        inside = (f"{folder.as_uri()}/index.html", f"{folder.as_uri()}/media/", "data:")
        page.on("request", lambda request: request.url.startswith(inside) or faults.append(request.url))
        page.set_default_timeout(60_000)
        page.goto((folder / "index.html").as_uri())
        yield page
        assert faults == []


def sheet_of(folder):
    return pd.read_excel(folder / "shortlist.xlsx", dtype={"hip": str}).set_index("hip", drop=False)


def hips_on(page):
    return page.locator("td.hip").all_inner_texts()


def test_the_first_day_has_verdicts_and_strides_and_says_what_to_do(velox, browser, tmp_path):
    said = velox("report", SALE, "--out", tmp_path, "--videos", 0).stderr
    assert "velox import results" in said
    assert "no expected prices" in said
    sheet = sheet_of(tmp_path)
    assert len(sheet) == 40
    assert sheet[["rank", "probability", "expected_price"]].isna().all(axis=None)
    assert sheet["Stride time, s"].between(0.8, 2).sum() == 12
    with opened(browser, tmp_path) as page:
        expect(page.get_by_text("No chances yet")).to_be_visible()
        assert hips_on(page) == [str(hip) for hip in range(1, 13)]
        page.get_by_role("link", name="12", exact=True).click()
        expect(page.locator(".gait .line", has_text="Overtrack")).to_contain_text(re.compile("(in|of) the sale"))
        expect(page.locator(".gait .line", has_text="Knee")).to_have_count(0)
        expect(page.locator(".takes")).to_contain_text(re.compile(r"OK 12\.mp4.*PhotoMissing"))


def test_markup_and_formulas_stay_text(velox, browser, tmp_path):
    velox("report", SALE, "--out", tmp_path / "report", "--videos", 1)
    names = {re.sub("-[0-9a-f]{20}", "", path.name) for path in tmp_path.rglob("*")}
    assert names == {"report", "index.html", "shortlist.xlsx", "media", "velox.jpg", "velox.mp4"}
    book = openpyxl.load_workbook(tmp_path / "report/shortlist.xlsx")
    cells = [cell for sheet in book for row in sheet for cell in row]
    assert {SIRE, DAM, CONSIGNOR} <= {cell.value for cell in cells}
    assert not any(cell.data_type == "f" or cell.hyperlink for cell in cells)
    assert list(csv.reader(io.StringIO(velox("shortlist", SALE, "--format", "csv").stdout)))[-1][2] == f"'{SIRE}"
    with opened(browser, tmp_path / "report") as page:
        expect(page.locator("h1")).to_have_text(SALE)
        page.get_by_role("link", name="1", exact=True).click()
        expect(page.locator(".takes")).to_contain_text(FILE)
        page.go_back()
        page.get_by_label("Search").fill("hyperlink")
        expect(page.locator("td.lot")).to_contain_text(f"{SIRE} – {DAM}")
    with opened(browser, tmp_path / "report", java_script_enabled=False) as page:
        expect(page.locator("#plain")).to_contain_text(f"{SIRE} – {DAM}")


def test_a_buyers_own_files_are_never_replaced(velox, tmp_path):
    (tmp_path / "index.html").write_text("mine")
    assert "not a Velox report" in velox("report", SALE, "--out", tmp_path, status=1).stderr
    assert (tmp_path / "index.html").read_text() == "mine"

    out = tmp_path / "report"
    for _ in range(2):
        velox("report", SALE, "--out", out, "--videos", 0)
    assert len(list(out.glob("*.xlsx"))) == 1
    (out / "shortlist.xlsx").write_text("my notes")
    (out / "media/mine.jpg").write_text("mine")
    velox("report", SALE, "--out", out, "--videos", 0)
    assert [path.read_text() for path in out.glob("shortlist as you edited it*")] == ["my notes"]
    assert [found.path.name for found in find_files([out / "media"])] == ["mine.jpg"]


def test_only_earlier_sales_in_the_same_currency_set_expected_prices(velox, stud, files, tmp_path):
    dear = stud.sales[0].catalogue().head(60).assign(Price=9_000_000, Purchaser="Agent", Sire="X", Foaled=None)
    take_catalogue(velox, files, dear, "abroad", "2023-09-10", "EUR")
    take_catalogue(velox, files, dear, "later", "2024-10-10")
    assert len(velox.table("shortlist", SALE, "--max-price", 1)) == 40

    for sale in stud.sales[:4]:
        take_catalogue(velox, files, sale.catalogue(), sale.name, sale.date)
    velox("report", SALE, "--out", tmp_path, "--videos", 0)
    expected = sheet_of(tmp_path)["expected_price"]
    assert expected.between(10_000, 500_000).all()
    for limit in expected.quantile([0.25, 0.5, 0.75], interpolation="lower"):
        kept = {row["hip"] for row in velox.table("shortlist", SALE, "--max-price", limit)}
        assert kept == set(expected.index[expected <= limit])


def test_a_price_in_another_currency_is_not_held_against_the_budget(velox, lots, files):
    sold = lots.head(3).assign(Price=900, Purchaser="Agent", Foaled=None, Sire="Y", Dam=["A", "B", "C"])
    take_catalogue(velox, files, sold.head(1), "mixed", "2024-11-01", "JPY")
    take_catalogue(velox, files, sold.tail(2), "mixed", "2024-11-01", "AUD")
    assert [row["dam"] for row in velox.table("shortlist", "mixed", "--max-price", 500)] == ["A"]


def test_a_sale_whose_lots_are_all_out_says_so(velox, lots, files, browser, tmp_path):
    take_catalogue(velox, files, lots.head(2).assign(Price=None, Purchaser="Out", Dam=["D", "E"]), "off", "2024-11-02")
    assert "Withdrawn, and left out: 2." in velox("report", "off", "--out", tmp_path).stderr
    with opened(browser, tmp_path) as page:
        expect(page.locator("#count")).to_have_text("0 lots")


@pytest.fixture(scope="module")
def scored(velox, stud, files):
    stud.results.to_csv(files / "results.csv", index=False)
    velox("import", "results", files / "results.csv")
    assert "before your last import" in velox("report", SALE, "--out", files / "report", "--videos", 0).stderr
    velox("update")
    if not any(row["alias"] for row in velox.table("models", "list") if row["predictor"] == "pedigree"):
        velox("models", "promote", "pedigree", 1)
    velox("report", SALE, "--out", files / "report", "--videos", 2, "--hips", "003")
    return files / "report"


def test_the_spreadsheet_starts_with_the_shortlist(velox, scored):
    shortlist = pd.DataFrame(velox.table("shortlist", SALE))
    sheet = sheet_of(scored).reset_index(drop=True)
    assert list(sheet.columns[:12]) == list(shortlist.columns)
    same = ["rank", "hip", "sire", "dam", "sex", "probability", "low", "high", "lift", "missing", "model_version"]
    pd.testing.assert_frame_equal(sheet[same], shortlist[same], check_dtype=False)


@pytest.mark.parametrize("viewport", [PHONE, DESKTOP], ids=["phone", "desktop"])
def test_a_buyer_sorts_filters_opens_a_card_and_plays_its_video(scored, browser, viewport):
    sheet = sheet_of(scored)
    with opened(browser, scored, viewport) as page:

        def fits():
            return page.evaluate("document.documentElement.scrollWidth") <= viewport["width"]

        expect(page.locator("header")).to_contain_text("pedigree, version 1")
        expect(page.locator(".facts")).to_contain_text("later")
        assert hips_on(page) == list(sheet["hip"])
        assert fits()

        if viewport is PHONE:
            page.get_by_label("Sort by").select_option("Price")
        else:
            page.get_by_role("button", name="Price").click()
        assert sheet["expected_price"][hips_on(page)].is_monotonic_increasing
        page.get_by_label("Sex").select_option("Filly")
        page.get_by_label("Price up to").fill("$70k")
        wanted = sheet[(sheet["sex"] == "female") & (sheet["expected_price"] <= 70_000)]
        assert 0 < len(wanted) < 40
        assert set(hips_on(page)) == set(wanted["hip"])
        page.reload()

        page.get_by_label("Search").fill("hip 3, 07")
        assert set(hips_on(page)) == {"3", "7"}
        page.get_by_label("Hip 7 is on my list").click()
        page.get_by_role("link", name="3", exact=True).click()
        expect(page.locator("section.chance")).to_contain_text(f"It ranks {sheet['rank']['3']:.0f} of 39")
        expect(page.locator(".alike .past")).to_have_count(5)
        expect(page.locator(".family")).to_contain_text("runners")
        page.locator("video").evaluate("video => video.play()")
        playing = "video => new Promise(done => video.ontimeupdate = () => video.currentTime && done(video.videoWidth))"
        assert page.locator("video").evaluate(playing) == 640
        assert fits()

        page.get_by_role("link", name="All lots").click()
        for hip in (3, 7):
            page.get_by_label(f"Compare hip {hip}").check()
        page.get_by_role("link", name="side by side").click()
        expect(page.locator(".pair h2")).to_have_text([re.compile("Hip 3"), re.compile("Hip 7")])
        left, right = (each.bounding_box() for each in page.locator(".pair .cost").all())
        assert left["y"] == right["y"]
        assert fits()

        page.get_by_role("link", name="All lots").click()
        page.reload()
        page.get_by_label("Show").select_option("My list ★")
        assert set(hips_on(page)) == {"3", "7"}
        page.get_by_role("link", name="Its cards").click()
        expect(page.locator("article.card")).to_have_count(2)
        assert len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) == 2


def test_a_review_uses_only_horses_that_the_model_never_learned_from(velox, scored, stud):
    sale = stud.sales[0]
    reviewed = pd.DataFrame(velox.table("review", sale.name, "--all", "--top", 10))
    held_out = velox.home.db.rows(
        "select hip from published.populations where sale = %s and predictor = 'pedigree' and held_out", [sale.name]
    )
    assert set(reviewed["hip"]) == {row.hip for row in held_out}
    sold = reviewed.dropna(subset="price")
    ratings = {row["hip"]: row for row in velox.table("lots", sale.name)}
    summary = {row["picked_by"]: row for row in velox.table("review", sale.name, "--summary", "--top", 10)}
    for name, picks in (("velox", sold.nsmallest(10, "rank")), ("price", sold.nsmallest(10, "price_rank"))):
        careers = [ratings[hip] for hip in picks["hip"]]
        assert summary[name]["elite"] == sum((lot["starts"] or 0) >= 3 and lot["rating"] >= 3 for lot in careers)
        assert summary[name]["spent"] == picks["price"].sum()
    assert summary["price"]["spent"] == sold["price"].nlargest(10).sum()
    assert velox.table("review", SALE, "--summary")[0]["elite"] is None


def test_looking_back_shows_neither_later_prices_nor_later_withdrawals(velox, scored, stud, lots, files, tmp_path):
    db, then = velox.home.db, TODAY - dt.timedelta(days=2)
    for table, column in (
        ("models.scorings", "scored_at"),
        ("models.price_estimates", "made_at"),
        ("records.lots", "loaded_at"),
        ("records.media_files", "loaded_at"),
    ):
        db.execute(f"update {table} set {column} = {column} - interval '2 days'")
    results = lots.assign(Purchaser=["Out", *["Agent"] * 39], Price=[None, *[2_000_000] * 39])
    take_catalogue(velox, files, results, SALE, stud.sales[-1].date)
    assert velox.table("shortlist", SALE, "--max-price", 1_000_000) == []
    assert len(velox.table("shortlist", SALE, "--max-price", 1_000_000, "--as-of", then)) == 40

    velox("report", SALE, "--out", tmp_path / "then", "--videos", 0, "--hips", 3, "--as-of", then)
    pd.testing.assert_frame_equal(sheet_of(tmp_path / "then"), sheet_of(scored))
    velox("report", SALE, "--out", tmp_path / "before", "--as-of", then - dt.timedelta(days=1))
    before = sheet_of(tmp_path / "before")
    assert len(before) == 39
    assert before[["probability", "price", "expected_price"]].isna().all(axis=None)

    # Scores from before the withdrawal; then no scores at all.
    assert len(velox.table("shortlist", SALE, "--as-of", TODAY)) == 39
    db.execute("update models.scorings set scored_at = now()")
    assert len(velox.table("shortlist", SALE, "--as-of", then)) == 40


def test_results_that_came_after_the_update_are_pointed_out(velox, scored, files, tmp_path):
    assert "before your last import" not in velox("report", SALE, "--out", tmp_path, "--videos", 0).stderr
    (files / "late.csv").write_text(
        "date,country,course,race,position,horse,purse\n"
        + "".join(f"2024-11-20,USA,Elm Park,1,{place},Late {name},9000\n" for place, name in enumerate("ABCDE", 1))
    )
    velox("import", "results", files / "late.csv")
    assert "before your last import" in velox("report", SALE, "--out", tmp_path, "--videos", 0).stderr

import base64

import cv2
from playwright.sync_api import expect

from reid_plugin.config import CameraConfig
from reid_plugin.site import Found, Hit
from reid_plugin.verdict import MIN_UNCERTAIN_CONFIDENCE
from tests.api.service import SECRETS
from tests.console.people import NASTY
from tests.drawn import scene

DROP = """([text, name]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([Uint8Array.from(atob(text), (c) => c.charCodeAt(0))], name, {type: "image/png"}));
  document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true}));
}"""


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def known(service):
    return [item["id"] for item in service.get("/v1/identities").json()["items"]]


def press_on(page, control, key="Enter"):
    """By the keyboard alone."""
    expect(control).to_be_visible()
    for _ in range(40):
        if control.evaluate("element => element === document.activeElement"):
            return page.keyboard.press(key)
        page.keyboard.press("Tab")
    raise AssertionError(f"Tab does not reach {control}")


def test_it_needs_a_token_and_the_read_token_changes_nothing(visit):
    page = visit("identities/1", token="wrong")
    expect(page.get_by_role("alert")).to_contain_text("not one of this service's tokens")
    page.get_by_label("Token").fill(SECRETS["read"])
    button(page, "Sign in").click()
    expect(page.get_by_text("Read only")).to_be_visible()
    expect(page.locator(".tracks .card")).to_have_count(2)
    assert page.locator("main button.danger, main input").count() == 0
    button(page, "Sign out").click()
    expect(page.get_by_label("Token")).to_be_visible()
    assert SECRETS["read"] not in page.evaluate("JSON.stringify([sessionStorage, localStorage, location])")


def test_live_cameras_show_labelled_boxes_and_their_health(visit, service, film, closed_port):
    page = visit()
    sources = {"yard": str(film("yard.mp4", 11, green=(0, 11))), "dead": f"rtsp://127.0.0.1:{closed_port}/x"}
    expect(page.get_by_role("heading", name=NASTY)).to_be_visible()
    service.site.arrange({name: CameraConfig(source=source) for name, source in sources.items()})
    yard, dead = (page.locator(".tile", has=page.get_by_role("heading", name=name)) for name in sources)
    yard.scroll_into_view_if_needed()
    expect(yard.locator(".box")).to_contain_text("2")
    expect(yard.locator("canvas")).to_be_visible()
    expect(yard.locator(".health")).to_contain_text("fps")
    expect(dead.locator(".state")).to_have_text("Retrying")


def test_a_journey_on_a_phone_shows_names_as_text(visit):
    page = visit("identities", viewport={"width": 360, "height": 740}, is_mobile=True, has_touch=True)
    expect(page.locator(".card img")).to_have_count(4)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.get_by_label("Seen in").select_option(NASTY)
    expect(page.locator(".card")).to_have_count(1)
    page.locator(".card").tap()
    expect(page.locator(".lane .camera")).to_have_text(["lobby", NASTY])
    expect(page.locator(".profile img")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_dropped_photo_finds_a_person_or_nobody(visit):
    page = visit("identities")
    expect(page.locator(".card")).to_have_count(4)

    def drop(data, name="photo.png"):
        page.evaluate(DROP, [base64.b64encode(data).decode(), name])

    drop(b"text", "notes.txt")
    expect(page.get_by_text("notes.txt is not a picture")).to_be_visible()
    drop(cv2.imencode(".png", scene(blue=3)[0])[1])
    expect(page.locator(".best")).to_have_attribute("data-identity", "3")
    expect(page.get_by_role("heading", name="Match", exact=True)).to_be_visible()
    page.get_by_role("checkbox", name="gate").check()
    expect(page.get_by_role("heading", name="Nobody")).to_be_visible()
    page.get_by_role("checkbox", name="lobby").check()
    expect(page.locator(".best")).to_contain_text("lobby")


def test_search_page_shows_uncertain_verdict_and_blank_image(visit, service, monkeypatch):
    page = visit("search")
    expect(page.get_by_role("heading", name="Who is this?")).to_be_visible()

    def drop_image(image_bgr):
        page.evaluate(DROP, [base64.b64encode(cv2.imencode(".png", image_bgr)[1]).decode(), "query.png"])

    drop_image(scene()[0])
    expect(page.get_by_role("heading", name="Nobody")).to_be_visible()
    expect(page.get_by_text("The image is blank")).to_be_visible()
    found = Found([Hit(3, MIN_UNCERTAIN_CONFIDENCE), Hit(2, 0.05)], [[85, 145, 109, 205]])
    monkeypatch.setattr(service.site, "search", lambda *_: found)
    drop_image(scene(blue=3)[0])
    expect(page.get_by_role("heading", name="Uncertain")).to_be_visible()
    expect(page.locator(".uncertain")).to_have_attribute("data-identity", "3")
    expect(page.locator(".best")).to_have_count(0)


def test_merging_by_keyboard_and_a_refusal(visit, service):
    page = visit("identities/2")
    press_on(page, button(page, "Merge…"))
    press_on(page, page.locator("dialog [data-identity='3']"))
    press_on(page, button(page, "Merge 2 and 3"))
    expect(page.locator("dialog .error")).to_contain_text("are two people")
    press_on(page, page.locator("dialog [data-identity='4']"))
    press_on(page, button(page, "Merge 2 and 4"))
    expect(page.get_by_text("Also known as 4")).to_be_visible()
    assert known(service) == [1, 2, 3]


def test_splitting_and_erasing_by_keyboard_are_audited(visit, service):
    page = visit("identities/1")
    press_on(page, page.locator(".card", has_text=NASTY).get_by_role("checkbox"), "Space")
    press_on(page, button(page, "Split off…"))
    press_on(page, button(page, "Split"))
    expect(page.get_by_role("heading", name="Identity 5")).to_be_visible()
    press_on(page, button(page, "Erase…"))
    page.keyboard.press("Enter")  # The focus starts on Cancel.
    assert known(service) == [1, 2, 3, 4, 5]
    press_on(page, button(page, "Erase…"))
    press_on(page, button(page, "Erase"))
    expect(page.locator("#toast")).to_contain_text("Erased identity 5")
    assert known(service) == [1, 2, 3, 4]
    page.get_by_role("link", name="Audit").click()
    expect(page.locator("tbody .tag")).to_have_text(["erase", "split"])

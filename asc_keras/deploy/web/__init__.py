"""A static web page that listens to the microphone and shows a model's answer."""

from asc_keras.deploy.web.folder import WebPage, check_folder, write_web_page

__all__ = ["WebPage", "check_folder", "write_web_page"]

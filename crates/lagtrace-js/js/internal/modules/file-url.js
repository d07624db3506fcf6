'use strict';

/** @param {string} path */
const toFileUrl = (path) => `file://${encodeURI(path).replaceAll('#', '%23').replaceAll('?', '%3F')}`;

/** @param {string} url */
const fromFileUrl = (url) => decodeURIComponent(url.replace(/^file:\/\/[^/]*/, ''));

module.exports = { fromFileUrl, toFileUrl };

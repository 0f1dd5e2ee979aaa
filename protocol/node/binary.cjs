// CommonJS, because Debian's eslint cannot parse `import.meta`.
exports.bundled = `${__dirname}/bin/cardpipe`;

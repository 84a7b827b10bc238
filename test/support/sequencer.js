const { default: Sequencer } = require('@jest/test-sequencer');

const isEndToEnd = ({ path }) => Number(path.includes('/e2e/'));

/** Starts the end-to-end files first, so that none of them is left to run alone at the end. */
module.exports = class extends Sequencer {
  sort(tests) {
    return super.sort(tests).sort((a, b) => isEndToEnd(b) - isEndToEnd(a));
  }
};

/** A purple square, 16 pixels wide. */
export const PNG =
  "iVBORw0KGgoAAAANSUhEUgAAABAAAAAQCAIAAACQkWg2AAAAFklEQVR42mNoUGggCTGMahjVMHw1AAAc5yAQ1Nlf2QAAAABJRU5ErkJggg==";

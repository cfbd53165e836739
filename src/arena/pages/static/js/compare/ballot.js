/** A voter's picks before they are submitted: response ids, best first, with ties grouped. */
export class Ballot {
  /** @type {string[][]} */
  ranking = [];
  allBad = false;

  get isEmpty() {
    return !this.allBad && this.ranking.length === 0;
  }

  get isTie() {
    return this.ranking.length === 1 && this.ranking[0].length > 1;
  }

  /** 1 is best; 0 is not picked. @param {string} id */
  placeOf(id) {
    return this.ranking.findIndex((group) => group.includes(id)) + 1;
  }

  /** Picks the next best, or takes a pick back. @param {string} id @param {boolean} tiesWithLast */
  toggle(id, tiesWithLast) {
    this.allBad = false;
    if (this.placeOf(id)) {
      this.ranking = this.ranking.map((group) => group.filter((each) => each !== id)).filter((group) => group.length);
    } else if (tiesWithLast && this.ranking.length) {
      this.ranking.at(-1)?.push(id);
    } else {
      this.ranking.push([id]);
    }
  }

  /** @param {string[]} ids */
  toggleTie(ids) {
    this.ranking = this.isTie && this.ranking[0].length === ids.length ? [] : [[...ids]];
    this.allBad = false;
  }

  toggleAllBad() {
    this.allBad = !this.allBad;
    this.ranking = [];
  }

  toJSON() {
    return this.allBad ? { allBad: true } : { ranking: this.ranking };
  }
}

import {
  Column, Entity, ManyToOne, OneToMany, PrimaryGeneratedColumn, type Relation,
} from 'typeorm';

@Entity()
export class Category {
  @PrimaryGeneratedColumn() id!: number;
  @Column() name!: string;
}

@Entity()
export class Product {
  @PrimaryGeneratedColumn() id!: number;
  @Column() name!: string;
  @Column() price!: number;
  @Column() added!: Date;
  @ManyToOne(() => Category) category!: Relation<Category>;
  @OneToMany(() => Review, (review) => review.product) reviews!: Review[];
}

@Entity()
export class Review {
  @PrimaryGeneratedColumn() id!: number;
  @Column() stars!: number;
  @Column() text!: string;
  @ManyToOne(() => Product, { onDelete: 'CASCADE' }) product!: Relation<Product>;
}

/** Never cached. */
@Entity()
export class Offer {
  @PrimaryGeneratedColumn() id!: number;
  @Column() name!: string;
  @Column() price!: number;
  @Column() added!: Date;
}
